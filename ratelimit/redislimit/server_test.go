//go:build unix

package redislimit_test

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

// patience bounds a wait for something that is sure to happen, on a busy machine.
const patience = 30 * time.Second

func TestMain(m *testing.M) {
	logging.Disable()
	m.Run()
}

// A server is a real one, on loopback, that keeps nothing. It ends with the test.
type server struct {
	t       testing.TB
	port    string
	busPort string // for a cluster's gossip; empty if it is in none
	cmd     *exec.Cmd
}

// binary is redis-server, unless REDIS_SERVER names another, such as valkey-server.
func binary(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("REDIS_SERVER"), "redis-server"))
	if err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal(err)
		}
		t.Skipf("install redis-server to run this test: %v", err)
	}
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	_, port, err := net.SplitHostPort(listener.Addr().String())
	must(t, err)
	must(t, listener.Close())
	return port
}

func startServer(t testing.TB) *server { return startNode(t, false) }

// startNode tries a few ports, since one that was free may be taken at any moment.
func startNode(t testing.TB, clustered bool) *server {
	t.Helper()
	s := &server{t: t}
	t.Cleanup(s.kill)
	for tries := 1; ; tries++ {
		if s.port = freePort(t); clustered {
			s.busPort = freePort(t)
		}
		said, ok := s.launch()
		if ok {
			return s
		}
		if tries == 3 {
			t.Fatalf("the server did not start:\n%s", said)
		}
	}
}

func (s *server) launch() (said string, ok bool) {
	s.t.Helper()
	args := []string{"--bind", "127.0.0.1", "--port", s.port, "--dir", s.t.TempDir(), "--save", ""}
	if s.busPort != "" {
		args = append(args, "--cluster-enabled", "yes", "--cluster-port", s.busPort)
	}
	cmd := exec.Command(binary(s.t), args...)
	out, err := cmd.StdoutPipe()
	must(s.t, err)
	must(s.t, cmd.Start())
	s.cmd = cmd
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if said += lines.Text() + "\n"; strings.Contains(said, "Ready to accept connections") {
			go io.Copy(io.Discard, out) //nolint:errcheck // it ends when the server does
			return said, true
		}
	}
	s.kill()
	return said, false
}

func (s *server) address() string { return net.JoinHostPort("127.0.0.1", s.port) }

func (s *server) kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill() // it may have ended already
		_ = s.cmd.Wait()         // which says that it was killed
		s.cmd = nil
	}
}

// restart brings a killed server back, empty.
func (s *server) restart() {
	s.t.Helper()
	eventually(s.t, "the server's port is free again", func() bool { _, ok := s.launch(); return ok })
}

func (s *server) freeze() { must(s.t, s.cmd.Process.Signal(syscall.SIGSTOP)) }

func (s *server) thaw() { must(s.t, s.cmd.Process.Signal(syscall.SIGCONT)) }

// client returns a new client with go-redis's default options.
func (s *server) client() *redis.Client { return s.clientWith(redis.Options{}) }

func (s *server) clientWith(opts redis.Options) *redis.Client {
	opts.Addr = s.address()
	client := redis.NewClient(&opts)
	s.t.Cleanup(func() { client.Close() })
	return client
}

// startCluster returns the nodes of a cluster, once each knows every slot's owner.
func startCluster(t *testing.T, size int) []*server {
	const slots = 16384
	nodes, clients := make([]*server, size), make([]*redis.Client, size)
	for i := range nodes {
		nodes[i] = startNode(t, true)
		clients[i] = nodes[i].client()
		must(t, clients[i].ClusterAddSlotsRange(t.Context(), i*slots/size, (i+1)*slots/size-1).Err())
		for _, other := range nodes[:i] {
			must(t, clients[i].Do(t.Context(), "CLUSTER", "MEET", "127.0.0.1", other.port, other.busPort).Err())
		}
	}
	for i, client := range clients {
		eventually(t, "node "+strconv.Itoa(i)+" has joined", func() bool {
			return strings.Contains(client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		})
	}
	return nodes
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("still waiting until %s", what)
		}
	}
}
