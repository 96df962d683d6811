// Package windows tests, through the built binary, what only Windows has.
// .ci/platforms runs it under Wine.
package windows
