package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spine/app/demo/peer"
)

// Subjects take turns, in several rounds, so that a change in the machine's
// mood meets them all.
const (
	rounds    = 7
	roundTime = 150 * time.Millisecond
	callers   = 16
)

// subject is one way from the client to the server.
type subject struct {
	name    string
	command func() *exec.Cmd
	address string // where it listens; empty for stdio
}

func (s subject) connect() (client, error) {
	var c client
	if s.address == "" {
		c = startPipeClient(s.command(), newBuffer())
	} else {
		c = startHTTPClient(s.command(), s.address)
	}
	return c, handshake(c)
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// compare gives each subject's median of what sample measures, or NaN if it fails.
func compare(subjects []subject, sample func(client) ([]float64, error)) []float64 {
	clients, failures := make([]client, len(subjects)), make([]error, len(subjects))
	samples := make([][]float64, len(subjects))
	for i, s := range subjects {
		clients[i], failures[i] = s.connect()
		defer clients[i].close()
	}
	for round := range rounds + 1 {
		for i, c := range clients {
			if pipes, ok := c.(*pipeClient); ok {
				pipes.watchdog.Reset(stepTimeout * time.Duration(len(clients)))
			}
			if failures[i] != nil {
				continue
			}
			var values []float64
			values, failures[i] = sample(c)
			if round > 0 { // the first round warms up
				samples[i] = append(samples[i], values...)
			}
			time.Sleep(30 * time.Millisecond) // its background work is not the next one's
		}
	}
	medians := make([]float64, len(subjects))
	for i, s := range subjects {
		medians[i] = median(samples[i])
		if failures[i] != nil {
			medians[i] = math.NaN()
			notes = append(notes, fmt.Sprintf("%s failed: %.160v", s.name, failures[i]))
		}
	}
	return medians
}

// whole makes sure that what was timed is the answer, not a refusal.
func whole(w workload, response []byte, err error) error {
	if err != nil {
		return err
	}
	least := 0
	if len(w.results) > 0 {
		least = len(w.results[0]) / 2
	}
	edge := min(len(response), 80)
	if len(response) < least || bytes.Contains(response[:edge], []byte(`"error":`)) || bytes.Contains(response[len(response)-edge:], []byte(`"isError":true`)) {
		return errors.New(string(response))
	}
	return nil
}

// latency measures round trips, one at a time, in seconds.
func latency(subjects []subject, w workload) []float64 {
	request := requestOf(w)
	return compare(subjects, func(c client) (seconds []float64, err error) {
		for end := time.Now().Add(roundTime); err == nil && time.Now().Before(end); {
			message := request()
			began := time.Now()
			response, failure := c.roundTrip(message)
			seconds = append(seconds, time.Since(began).Seconds())
			err = whole(w, response, failure)
		}
		return seconds, err
	})
}

// throughput measures calls a second with an ordinary client, in which each caller
// is a goroutine, and each message is encoded and decoded.
func throughput(subjects []subject, w workload) []float64 {
	peers := map[client]*peer.Peer{}
	return compare(subjects, func(c client) ([]float64, error) {
		if pipes := c.(*pipeClient); peers[c] == nil {
			peers[c] = peer.New(pipes.in)
			go peers[c].Serve(pipes.out, func(context.Context, peer.Message) (any, error) { return nil, peer.ErrUnknownMethod })
		}
		var calling sync.WaitGroup
		var answered atomic.Int64
		failures, began := make([]error, callers), time.Now()
		for i := range callers {
			calling.Go(func() {
				for failures[i] == nil && time.Since(began) < 3*roundTime {
					response, err := peers[c].Request(context.Background(), "tools/call", object{"name": w.name, "arguments": w.params})
					failures[i] = whole(w, response.Line, err)
					answered.Add(1)
				}
			})
		}
		calling.Wait()
		return []float64{float64(answered.Load()) / time.Since(began).Seconds()}, errors.Join(failures...)
	})
}

// startUp measures the seconds from starting a process until each of requests
// is answered in turn. It follows a first start, as every start but one does.
func startUp(subjects []subject, requests ...workload) []float64 {
	samples, buffer := make([][]float64, len(subjects)), newBuffer()
	for round := range 16 {
		for i, s := range subjects {
			command, began := s.command(), time.Now()
			c := startPipeClient(command, buffer)
			var err error
			for _, w := range requests {
				response, failure := c.roundTrip(requestOf(w)())
				err = errors.Join(err, whole(w, response, failure))
			}
			if round > 0 && err == nil {
				samples[i] = append(samples[i], time.Since(began).Seconds())
			}
			c.close()
		}
	}
	medians := make([]float64, len(subjects))
	for i := range subjects {
		medians[i] = median(samples[i])
	}
	return medians
}

// shutDown measures the seconds from closing a subject's input until it has
// exited, once it has made a call and all its servers have had time to start.
func shutDown(subjects []subject, w workload) (medians []float64) {
	for _, s := range subjects {
		var seconds []float64
		for range 5 {
			c, _ := s.connect()
			_, _ = c.roundTrip(requestOf(w)())
			time.Sleep(300 * time.Millisecond)
			began := time.Now()
			c.close()
			seconds = append(seconds, time.Since(began).Seconds())
		}
		medians = append(medians, median(seconds))
	}
	return medians
}
