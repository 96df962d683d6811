// Nothing is the Go program that a hook's time is compared with.
package main

func main() {}
