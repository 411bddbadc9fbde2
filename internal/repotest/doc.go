// Package repotest tests the repository itself: what each package imports and
// exposes, and that the manual agrees with the code.
package repotest
