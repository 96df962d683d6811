//go:build !linux

package proxy

func shedCode() {}
