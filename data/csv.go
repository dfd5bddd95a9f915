package data

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// CSV says how a file is written and which of its columns make an example. Nothing is guessed:
// a file that does not match gets an error that names the line and the field to set.
type CSV struct {
	Inputs  []string // the columns of the input, a float32 vector; by default all others, in the file's order
	Target  string   // the column of the target, if any: a float32 vector of one element
	Classes []string // if set, the target is the place of its cell in this list, as an int64 scalar
	Missing []string // cells that are read as NaN, such as "" or "NA"; by default, they are errors

	Separator rune              // ',' by default
	Decimal   rune              // '.' by default, or ','
	SkipLines int               // how many lines come before the header, such as a title
	LastRow   LastRow           // needed if it is a row of totals, or looks like one
	Names     []string          // of all the columns, for a file that has no header
	Encoding  encoding.Encoding // of a file with no byte-order mark; UTF-8 by default
}

// LastRow says what the last row of a table is.
type LastRow int

// By default it is data, unless its numbers are the sums or the means of those above, which is an error.
const (
	Data   LastRow = iota + 1 // an example like the others
	Totals                    // left out
)

// A Table is the data set in a CSV file.
type Table struct {
	Dataset
	// Inputs names the elements of an input. Use it to read a second file, whose columns may be in another order.
	Inputs []string
}

// ReadCSV reads a table into memory, with an example for each row. Rows whose cells are all empty,
// and spaces around a cell, are passed over.
func ReadCSV(r io.Reader, format CSV) (*Table, error) {
	text, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(cmp.Or(format.Encoding, encoding.Nop).NewDecoder())))
	if err != nil {
		return nil, fmt.Errorf("csv: %w", err)
	}
	if format.Encoding = nil; !bytes.Contains(text, []byte("\n")) { // as spreadsheets save for the Macintosh
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	table, err := StreamCSV(bytes.NewReader(text), format)
	if err != nil {
		return nil, err
	}
	table.Dataset = Cache(table.Dataset)
	return table, nil
}

// StreamCSV is like [ReadCSV], for a file in UTF-8 that may be larger than memory. It checks every row, and
// keeps only where each begins. The file must stay open and unchanged while the data set is in use.
func StreamCSV(file io.ReaderAt, format CSV) (*Table, error) {
	columns, bounds, err := format.scan(file)
	if err != nil {
		return nil, fmt.Errorf("csv: %w", err)
	}
	set := Func(len(bounds)-1, func(i int) (e Example, err error) {
		r, err := format.rows(file, bounds[i], bounds[i+1]).next()
		if err == nil {
			e, err = columns.example(r.cells)
		}
		if err != nil {
			return e, fmt.Errorf("csv: reading example %d again: %w", i, err)
		}
		return e, nil
	})
	return &Table{set, slices.Clone(columns.Inputs)}, nil
}

// scan checks the file. Row i lies between the offsets bounds[i] and bounds[i+1].
func (f CSV) scan(file io.ReaderAt) (c *columns, bounds []int64, err error) {
	if err := f.check(); err != nil {
		return nil, nil, err
	}
	start, err := f.start(file)
	if err != nil {
		return nil, nil, err
	}
	rows := f.rows(file, start, math.MaxInt64)
	header := row{cells: f.Names, end: start}
	if f.Names == nil {
		if header, err = rows.next(); err != nil {
			return nil, nil, err
		}
	}
	if c, err = newColumns(f, header.cells); err != nil {
		return nil, nil, header.fault(err)
	}
	bounds = []int64{header.end}
	var above totals
	current, err := rows.next()
	for err == nil {
		var following row
		following, err = rows.next()
		last := errors.Is(err, errNoRows)
		if last && f.LastRow == Totals {
			break
		}
		e, err := c.example(current.cells)
		if err != nil {
			if len(bounds) == 1 { // no row has yet shown that the header is right
				err = fmt.Errorf("%w%s", err, c.advice())
			} else if last {
				err = fmt.Errorf("%w; if the last row has totals or a note, set LastRow to Totals", err)
			}
			return nil, nil, current.fault(err)
		}
		if summary := above.add(e); summary != "" && last && f.LastRow != Data {
			return nil, nil, current.fault(fmt.Errorf("the last row is the %s of those above; set LastRow to Totals or Data", summary))
		}
		bounds, current = append(bounds, current.end), following
	}
	if !errors.Is(err, errNoRows) || len(bounds) == 1 {
		return nil, nil, err
	}
	return c, bounds, nil
}

func (f CSV) check() error {
	switch {
	case f.Encoding != nil:
		return errors.New("StreamCSV reads only UTF-8; ReadCSV takes an Encoding")
	case f.Decimal != 0 && f.Decimal != '.' && f.Decimal != ',':
		return fmt.Errorf("the Decimal is '.' or ',', not %q", f.Decimal)
	case f.LastRow < 0 || f.LastRow > Totals:
		return fmt.Errorf("LastRow is Data or Totals, not %d", f.LastRow)
	case f.SkipLines < 0:
		return fmt.Errorf("SkipLines is negative: %d", f.SkipLines)
	case f.Classes != nil && f.Target == "":
		return errors.New("there are Classes, but no Target")
	case f.Target != "" && slices.Contains(f.Inputs, f.Target):
		return fmt.Errorf("the Target %q is among the Inputs", f.Target)
	}
	return nil
}

// start returns the offset after the byte-order mark and the lines to skip.
func (f CSV) start(file io.ReaderAt) (offset int64, err error) {
	const mark = "\ufeff"
	text := bufio.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	if first, _ := text.Peek(len(mark)); f.SkipLines == 0 && string(first) == mark { // a failed read will fail again
		return int64(len(mark)), nil
	}
	for range f.SkipLines {
		line, err := text.ReadString('\n')
		if err != nil {
			return 0, fmt.Errorf("skipping %d lines: %w", f.SkipLines, err)
		}
		offset += int64(len(line))
	}
	return offset, nil
}
