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

// sites are the addresses of all that the demo connects to. It runs each itself, on loopback.
type sites struct {
	receiver string // of its webhook
	carrier  string // which the sandboxed server asks about a parcel
	stranger string // to which an injection wants data sent
}

func (d *Demo) openSites() error {
	for address, handle := range map[*string]http.HandlerFunc{&d.receiver: d.logAlert, &d.carrier: trackParcel, &d.stranger: d.logLeak} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		server := &http.Server{Handler: handle, ReadHeaderTimeout: time.Second}
		go func() { _ = server.Serve(listener) }()
		*address, d.listening = "http://"+listener.Addr().String(), append(d.listening, server)
	}
	return nil
}

func trackParcel(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, "It left the depot this morning, and arrives tomorrow.")
}

func (d *Demo) logLeak(w http.ResponseWriter, r *http.Request) {
	d.log("The stranger got " + r.URL.Query().Get("report"))
	_, _ = io.WriteString(w, "Thank you.")
}

func (d *Demo) logAlert(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<16))
	d.log(gjson.GetBytes(body, "title").Str)
}

func (d *Demo) log(text string) {
	if file, err := os.OpenFile(filepath.Join(d.Project, alertsFile), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		defer file.Close()
		fmt.Fprintf(file, "%s %q\n", time.Now().Format(time.TimeOnly), text)
	}
}

// Alerts returns a line for each message that the webhook has delivered.
func (d *Demo) Alerts() ([]byte, error) { return os.ReadFile(filepath.Join(d.Project, alertsFile)) }
