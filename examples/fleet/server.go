package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"
)

// A server is a redis-server on loopback that keeps nothing on disk. The zero
// value is one that has not been started.
type server struct {
	address string
	dir     string
	process *process
}

// start runs the server: on a free port the first time, and then on the same.
func (s *server) start(ctx context.Context) (err error) {
	if s.address == "" {
		if s.address, err = freeAddress(); err != nil {
			return err
		}
	}
	host, port, err := net.SplitHostPort(s.address)
	if err != nil {
		return err
	}
	// In a directory of its own it cannot load somebody's dump.
	if s.dir, err = os.MkdirTemp("", "fleet"); err != nil {
		return err
	}
	p, err := spawn(exec.CommandContext(ctx, "redis-server", "--bind", host, "--port", port, "--dir", s.dir, "--save", ""))
	if err != nil {
		return fmt.Errorf("this example needs redis-server: %w", err)
	}
	s.process = p
	var said strings.Builder
	for !strings.Contains(said.String(), "Ready to accept connections") {
		line, err := p.output.ReadString('\n')
		if said.WriteString(line); err != nil {
			return fmt.Errorf("redis-server did not start:\n%s", &said)
		}
	}
	return nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (s *server) kill() {
	if s.process != nil {
		s.process.kill()
	}
	_ = os.RemoveAll(s.dir) // it is empty, and temporary
}

// interrupt lets the server run for d, kills it, and after another d starts it empty.
func (s *server) interrupt(ctx context.Context, d time.Duration) error {
	sleep := func() error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := sleep(); err != nil {
		return err
	}
	s.kill()
	if err := sleep(); err != nil {
		return err
	}
	return s.start(ctx)
}
