// Package hotpath holds benchmarks of what a call that succeeds pays, beside the
// retry libraries that people use instead. docs/benchmarks.md has the figures.
package hotpath
