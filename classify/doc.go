// Package classify says what an error from AWS or Azure means.
package classify
