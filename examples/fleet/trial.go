package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/cloudretry/cloudretry/examples/simcloud"
)

// roundTrip is usual for a cloud's control plane.
const roundTrip = 100 * time.Millisecond

// A trial is one fleet at work on an account of its own.
type trial struct {
	name      string
	processes int
	calls     int
	limits    simcloud.Limits // the account's
	rule      string          // the hard cap of every process, if any
	share     bool
	outage    time.Duration // when the server is killed, and for how long; 0 for never
}

// runAll runs the trials side by side. They start together once all processes
// are up, so that none is timed while the machine is busy loading another.
func runAll(ctx context.Context, trials ...trial) ([]result, error) {
	results, errs := make([]result, len(trials)), make([]error, len(trials))
	var ready, done sync.WaitGroup
	ready.Add(len(trials))
	for i, t := range trials {
		done.Go(func() {
			arrive := sync.OnceFunc(ready.Done)
			defer arrive()
			results[i], errs[i] = t.run(ctx, func() { arrive(); ready.Wait() })
		})
	}
	done.Wait()
	return results, errors.Join(errs...)
}

func (t trial) run(ctx context.Context, awaitStart func()) (result, error) {
	cloud := simcloud.New(simcloud.Config{RoundTrip: roundTrip, Limits: t.limits})
	endpoint, stopCloud := cloud.Listen()
	defer stopCloud()

	j := job{Cloud: endpoint.URL, Workers: workers / t.processes}
	if err := j.Rules.Set(t.rule); err != nil {
		return result{}, err
	}
	var redis server
	defer redis.kill()
	if t.share {
		if err := redis.start(ctx); err != nil {
			return result{}, err
		}
		j.Redis = redis.address
	}

	res := result{trial: t, owner: map[string]int{}}
	members := make([]*process, t.processes)
	for i := range members {
		j.Delete = nil
		for n := range t.calls / t.processes {
			name := fmt.Sprintf("config-%d-%d", i, n)
			cloud.Add(simcloud.Resource{ID: name, Kind: simcloud.LaunchConfiguration})
			j.Delete, res.owner[name] = append(j.Delete, name), i
		}
		var err error
		if members[i], err = launch(ctx, j); err != nil {
			return result{}, err
		}
		defer members[i].kill()
	}

	awaitStart()
	for _, m := range members {
		if err := m.input.Close(); err != nil {
			return result{}, err
		}
	}
	if t.outage > 0 {
		if err := redis.interrupt(ctx, t.outage); err != nil {
			return result{}, err
		}
	}
	for _, m := range members {
		rep, err := m.wait()
		if err != nil {
			return result{}, err
		}
		res.failed, res.lost, res.back = res.failed+rep.Failed, res.lost+rep.Lost, res.back+rep.Back
	}
	res.log = cloud.Log()
	if len(res.log) == 0 {
		return result{}, fmt.Errorf("%s: no request reached the account", t.name)
	}
	res.took = res.log[len(res.log)-1].At - res.log[0].At + roundTrip
	return res, nil
}

// A process is a child of this one, whose output is being read.
type process struct {
	cmd    *exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

func spawn(cmd *exec.Cmd) (*process, error) {
	cmd.Stderr = os.Stderr
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &process{cmd, input, bufio.NewReader(output)}, cmd.Start()
}

// launch runs this program again as a member, and returns when that is ready.
func launch(ctx context.Context, j job) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env = append(os.Environ(), jobVariable+"="+string(text))
	p, err := spawn(cmd)
	if err != nil {
		return nil, err
	}
	if _, err := p.output.ReadString('\n'); err != nil {
		p.kill()
		return nil, fmt.Errorf("a member did not start: %w", err)
	}
	return p, nil
}

func (p *process) wait() (rep report, err error) {
	if err := json.NewDecoder(p.output).Decode(&rep); err != nil {
		return rep, fmt.Errorf("a member did not report: %w", err)
	}
	return rep, p.cmd.Wait()
}

// kill ends the process, if it has not ended. Either way an error says only that.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}
