// Package examples holds a small corpus, two programs that use Winnow, and the test that keeps
// the manual's Go samples true.
package examples
