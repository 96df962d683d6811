package relay

import (
	"flag"
	"log"
	"runtime"
	"strconv"
	"testing"
)

// TestMain runs four tests at a time even on two cores, since many only wait out a timeout.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0)))); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
