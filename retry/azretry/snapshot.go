package azretry

import (
	"net/http"
	"net/url"
)

// A snapshot is what a policy may change in place in a request: its URL and its
// headers. Per-call policies that follow the loop run once for each attempt, and
// must find the request as they first did. Cloning it each time would do, but
// costs every call what only a retry needs.
type snapshot struct {
	url     url.URL
	headers []header
	room    [6]header // for the few that a request has before it is signed
}

type header struct {
	name   string
	values []string
}

func (s *snapshot) take(req *http.Request) {
	s.url, s.headers = *req.URL, s.room[:0]
	for name, values := range req.Header {
		s.headers = append(s.headers, header{name, values})
	}
}

func (s *snapshot) restore(req *http.Request) {
	*req.URL = s.url
	clear(req.Header)
	for _, h := range s.headers {
		req.Header[h.name] = h.values
	}
}
