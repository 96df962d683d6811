package transport

import "os"

// Pollable returns stream: Windows cannot poll an anonymous pipe.
func Pollable(stream *os.File) *os.File { return stream }

func restoreBlocking(...any) {}
