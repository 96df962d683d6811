// Httprelay is the baseline for serve --http: it passes each POST to a server on
// stdio, and answers with the line that has its id. It checks nothing.
package main

import (
	"bufio"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"sync"

	"github.com/tidwall/gjson"
)

func main() {
	server := exec.Command(os.Args[2], os.Args[3:]...)
	in, _ := server.StdinPipe()
	out, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		log.Fatal(err)
	}
	var waiting sync.Map // a channel for each id
	go func() {
		for lines := bufio.NewReaderSize(out, 64<<10); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				log.Fatal(err)
			}
			if answer, ok := waiting.LoadAndDelete(gjson.GetBytes(line, "id").Raw); ok {
				answer.(chan []byte) <- line
			}
		}
	}()
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body) // the benchmark ends each with a line break
		id, answer := gjson.GetBytes(request, "id"), make(chan []byte, 1)
		waiting.Store(id.Raw, answer)
		_, _ = in.Write(request)
		if !id.Exists() {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(<-answer)
	})))
}
