package auth

import (
	"crypto/tls"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Certificate is a TLS certificate that follows its files, so that renewing it
// takes no restart. Use must succeed once before anything else.
type Certificate struct {
	pair atomic.Pointer[tls.Certificate]

	mu                sync.Mutex
	certFile, keyFile string
	written           time.Time
}

// Use loads a pair of PEM files. On an error the last pair stays.
func (c *Certificate) Use(certFile, keyFile string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.load(certFile, keyFile)
}

func (c *Certificate) load(certFile, keyFile string) error {
	info, err := os.Stat(certFile)
	var pair tls.Certificate
	if err == nil {
		pair, err = tls.LoadX509KeyPair(certFile, keyFile)
	}
	if err != nil {
		return fmt.Errorf("http.tls_cert and http.tls_key: %w", err)
	}
	c.certFile, c.keyFile, c.written = certFile, keyFile, info.ModTime()
	c.pair.Store(&pair)
	return nil
}

// Get is a tls.Config's GetCertificate.
func (c *Certificate) Get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if info, err := os.Stat(c.certFile); err == nil && !info.ModTime().Equal(c.written) {
		_ = c.load(c.certFile, c.keyFile) // the new key may not be there yet; the next handshake tries again
	}
	return c.pair.Load(), nil
}

func (c *Certificate) names(host string) bool {
	return c != nil && c.pair.Load().Leaf.VerifyHostname(host) == nil
}
