// Package outside has the tests that take tapir as a newcomer does: they install it, extend it from another
// module, and try the code and the commands of the manual.
package outside
