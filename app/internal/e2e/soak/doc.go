// Package soak runs several proxies on one store through every fault at once.
package soak
