//go:build !linux

package transport

func quick[T any](stream T) T { return stream }
