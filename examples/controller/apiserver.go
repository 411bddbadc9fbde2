package main

import (
	"errors"
	"sync"
)

// errTooLarge is in the words of Kubernetes, which are all that classify gets.
var errTooLarge = errors.New("Request entity too large: limit is 3145728") //nolint:staticcheck // quoted

// An apiServer stands in for Kubernetes.
type apiServer struct {
	settled chan struct{} // closed once every object has got as far as its status

	mu      sync.Mutex // guards the fields below
	written map[string]bool
	ready   int
}

func newAPIServer() *apiServer {
	return &apiServer{settled: make(chan struct{}), written: map[string]bool{}}
}

// markReady stores an object's status.
func (s *apiServer) markReady(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.written[name] {
		if s.written[name] = true; len(s.written) == objects {
			close(s.settled)
		}
	}
	if name == oversized {
		return errTooLarge
	}
	s.ready++
	return nil
}

// count returns how many objects are ready.
func (s *apiServer) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ready
}
