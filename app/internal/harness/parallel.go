package harness

import (
	"flag"
	"log"
	"runtime"
	"strconv"
	"testing"
)

// MainForWaiting is a TestMain that runs four tests at a time even on two cores,
// for a package in which many only wait out a timeout.
func MainForWaiting(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0)))); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
