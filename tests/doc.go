// Package tests has the tests that span packages: the nine laws, and random graphs that every
// device must compute alike. To try more graphs than the usual ones:
//
//	go test ./tests -run TestRandomGraphs -rapid.checks 5000 -rapid.seed 7
//
// Add -rapid.log to see each graph before it runs, in case one crashes the process.
package tests
