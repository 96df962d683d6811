// Package relay tests that what works without spine works through it.
package relay
