// Package automation holds no code. The packages below it are what the masters do
// by themselves, and the tests here run them together in a simulated cluster.
package automation
