package demo

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"
)

const alertsFile = "alerts.log"

// receive starts the far end of the demo's webhook, on loopback, and returns its URL.
func (d *Demo) receive() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	d.receiver.Handler, d.receiver.ReadHeaderTimeout = http.HandlerFunc(d.logAlert), time.Second
	go func() { _ = d.receiver.Serve(listener) }()
	return "http://" + listener.Addr().String(), nil
}

func (d *Demo) logAlert(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<16))
	if file, err := os.OpenFile(filepath.Join(d.project, alertsFile), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		defer file.Close()
		fmt.Fprintf(file, "%s %q\n", time.Now().Format(time.TimeOnly), gjson.GetBytes(body, "title").Str)
	}
}

// Alerts returns a line for each message that the webhook has delivered.
func (d *Demo) Alerts() ([]byte, error) { return os.ReadFile(filepath.Join(d.project, alertsFile)) }
