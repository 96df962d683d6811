package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"spine/app/demo/peer"
)

var builtIn = []string{
	"echo", "reply", "fail", "fill", "progress", "ask", "notify", "print", "wait", "release", "add_tool",
	"stderr", "crash", "spawn", "process", "read_file", "write_file", "move_file",
}

func (s *server) call(ctx context.Context, params gjson.Result) (any, error) {
	name, args := params.Get("name").String(), params.Get("arguments")
	if result, ok := s.Results[name]; ok {
		return result, nil
	}
	if s.Tasks && taskSupport()[name] != "" {
		return s.callTaskTool(ctx, name, params)
	}
	switch name {
	case "reply":
		return raw(args.Get("result")), nil
	case "fail":
		return nil, peer.Error(raw(args.Get("error")))
	case "fill":
		return peer.Text(filler(args)), nil
	case "progress":
		for step := range args.Get("steps").Int() {
			time.Sleep(time.Duration(args.Get("every_ms").Int()) * time.Millisecond)
			s.peer.Notify("notifications/progress", peer.Object{"progressToken": raw(params.Get("_meta.progressToken")), "progress": step + 1})
		}
	case "ask":
		return s.ask(ctx, params)
	case "notify":
		notification := peer.Object{}
		_ = json.Unmarshal(raw(args.Get("params")), &notification)
		s.notify(args.Get("method").String(), notification)
	case "print":
		s.peer.WriteLine(args.Get("line").String())
	case "wait":
		select {
		case <-s.gate(args):
		case <-ctx.Done():
		}
	case "release":
		close(s.gate(args))
	case "add_tool":
		s.addTool(args.Get("definition"))
	case "stderr":
		fmt.Fprintln(os.Stderr, filler(args)+"\nthe last line")
	case "crash":
		fmt.Fprintln(os.Stderr, "crashing as asked")
		os.Exit(3)
	case "spawn":
		child := exec.Command(os.Args[0], "linger")
		child.Stdout, child.Stderr = os.Stdout, os.Stderr
		if args.Get("detach").Bool() {
			detach(child)
		}
		if err := child.Start(); err != nil {
			return nil, err
		}
		return peer.Text(strconv.Itoa(child.Process.Pid)), nil
	case "roots":
		s.mu.Lock()
		defer s.mu.Unlock()
		return peer.Text(s.roots), nil
	case "process":
		dir, _ := os.Getwd()
		text, _ := json.Marshal(peer.Object{"pid": os.Getpid(), "args": os.Args[2:], "dir": dir, "env": os.Environ()})
		return peer.Text(string(text)), nil
	case "read_file":
		content, err := os.ReadFile(args.Get("path").String())
		return outcome(string(content), err), nil
	case "write_file":
		return outcome("written", os.WriteFile(args.Get("path").String(), []byte(args.Get("content").String()), 0o600)), nil
	case "move_file":
		return outcome("moved", os.Rename(args.Get("source").String(), args.Get("destination").String())), nil
	}
	result := peer.Text(string(raw(args)))
	result["structuredContent"] = raw(args)
	return result, nil
}

func outcome(text string, err error) peer.Object {
	if err == nil {
		return peer.Text(text)
	}
	result := peer.Text(err.Error())
	result["isError"] = true
	return result
}

func filler(args gjson.Result) string {
	const line = "all work and no play makes a dull server\n"
	size := int(args.Get("bytes").Int())
	return strings.Repeat(line, size/len(line)+1)[:size]
}

func (s *server) ask(ctx context.Context, params gjson.Result) (any, error) {
	method, question := params.Get("arguments.method").String(), raw(params.Get("arguments.params"))
	if s.Revision != modern {
		answer, err := s.peer.Request(ctx, method, question)
		return peer.Text(string(answer.Result) + string(answer.Error)), err
	}
	if answer := params.Get("inputResponses.question"); answer.Exists() && params.Get("requestState").String() == "asked" {
		return peer.Text(answer.Raw), nil
	}
	return peer.Object{
		"resultType": "input_required", "requestState": "asked",
		"inputRequests": peer.Object{"question": peer.Object{"method": method, "params": question}},
	}, nil
}

func (s *server) gate(args gjson.Result) chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := args.Get("key").String()
	if s.gates[key] == nil {
		s.gates[key] = make(chan struct{})
	}
	return s.gates[key]
}

func (s *server) addTool(definition gjson.Result) {
	s.mu.Lock()
	s.Tools = append(slices.DeleteFunc(s.Tools, func(tool json.RawMessage) bool {
		return gjson.GetBytes(tool, "name").String() == definition.Get("name").String()
	}), raw(definition))
	s.mu.Unlock()
	s.notify("notifications/tools/list_changed", peer.Object{})
}
