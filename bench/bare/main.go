// Command bare shows the least that a run could cost: that of its provider calls and nothing else.
//
//	bare record DIR PROVIDER   stands in for a provider, and writes the calls that it passes on into DIR
//	bare replay DIR            starts the providers and makes those calls again
package main

import (
	"errors"
	"log"
	"os"
)

// start opens the recording of one process, and calls follow it.
type start struct {
	Path    string
	Environ []string
}

type call struct {
	Method  string
	Request []byte
	// AnswerSize tells a replay that fails in the provider, and so is cheap, from one that works.
	AnswerSize int
}

// verbatim is a gRPC codec that leaves messages as they are.
type verbatim struct{}

func (verbatim) Name() string                  { return "proto" }
func (verbatim) Marshal(v any) ([]byte, error) { return *v.(*[]byte), nil }

func (verbatim) Unmarshal(data []byte, v any) error {
	*v.(*[]byte) = append([]byte(nil), data...)
	return nil
}

func main() {
	log.SetFlags(0)
	err := errors.New("usage: bare record DIR PROVIDER, or bare replay DIR")
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "record":
		err = record(args[1], args[2])
	case len(args) == 2 && args[0] == "replay":
		err = replay(args[1])
	}
	if err != nil {
		log.Fatal(err)
	}
}
