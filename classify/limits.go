package classify

// How much of an error is read. Each bound is far above any real error. Below
// them the time taken is linear in the size of the input; what lies beyond is
// ignored, so that the code and status decide.
const (
	maxBytes   = 256 << 10 // of a body, or of an error's text
	maxMessage = 16 << 10  // of one message
	maxCode    = 128       // bytes in a code; anything longer is not one
	maxFaults  = 512       // objects in a body
	maxDepth   = 32        // levels of them
	maxLinks   = 10_000    // errors in a chain, counting every member of a join
)

// clip returns at most the first n bytes of s.
func clip[S string | []byte](s S, n int) S { return s[:min(len(s), n)] }
