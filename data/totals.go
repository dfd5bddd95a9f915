package data

import (
	"math"

	"github.com/tapir/tapir/graph"
)

// totals sums the numbers of a table by column, to tell a row of sums or means from an example.
type totals struct {
	columns []total
	rows    int
	varied  bool // whether any column has two different numbers
}

type total struct{ sum, count, last float64 }

// add adds the numbers of e. It returns "sum" or "mean" if they were that of the rows before it.
func (t *totals) add(e Example) string {
	values := graph.Values[float32](e.X)
	if e.Y.Defined() && e.Y.DType() == graph.Float32 {
		values = append(values, graph.Values[float32](e.Y)...)
	}
	if t.rows++; t.rows == 1 {
		t.columns = make([]total, len(values))
	}
	sums, means, nonzero := t.rows > 2, t.varied, false
	for i, value := range values {
		if c, v := &t.columns[i], float64(value); !math.IsNaN(v) {
			sums, means, nonzero = sums && shownAs(c.sum, v), means && shownAs(c.sum/c.count, v), nonzero || v != 0
			t.varied = t.varied || c.count > 0 && !shownAs(c.last, v)
			*c = total{c.sum + v, c.count + 1, v}
		}
	}
	switch {
	case nonzero && sums:
		return "sum"
	case nonzero && means:
		return "mean"
	}
	return ""
}

// shownAs allows for a spreadsheet saving numbers as it shows them.
func shownAs(exact, shown float64) bool { return math.Abs(shown-exact) <= 1e-3*math.Abs(shown) }
