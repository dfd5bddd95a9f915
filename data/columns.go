package data

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tapir/tapir/graph"
)

// columns turns the rows of a table into examples.
type columns struct {
	CSV
	header  []string
	inputs  []int
	target  int   // or -1
	unnamed []int // columns that would be inputs if they had a name, and so must be empty
}

func newColumns(format CSV, header []string) (*columns, error) {
	c := &columns{CSV: format, header: slices.Clone(header), target: -1}
	c.Classes, c.Missing = slices.Clone(c.Classes), slices.Clone(c.Missing)
	if err := c.choose(); err != nil {
		return nil, fmt.Errorf("%w%s", err, c.advice())
	}
	return c, nil
}

// choose finds the columns of the inputs and the target.
func (c *columns) choose() (err error) {
	places := map[string][]int{}
	for i, name := range c.header {
		places[name] = append(places[name], i)
	}
	find := func(name string) (int, error) {
		switch found := places[name]; len(found) {
		case 0:
			return 0, fmt.Errorf("there is no column %q in the header %.40q", name, c.header[:min(len(c.header), 12)])
		case 1:
			return found[0], nil
		}
		return 0, fmt.Errorf("more than one column is called %q", name)
	}
	if strings.Contains(strings.Join(c.header, ""), "\r") {
		return errors.New("lines end in a bare carriage return; save the file with LF or CRLF, or use ReadCSV")
	}
	if c.Target != "" {
		if c.target, err = find(c.Target); err != nil {
			return err
		}
	}
	names := slices.Clone(c.Inputs)
	if len(names) == 0 {
		names = slices.DeleteFunc(slices.Clone(c.header), func(name string) bool { return name == "" || name == c.Target })
		c.unnamed = places[""]
		if i := slices.IndexFunc(names, isNumeral); i >= 0 && c.Target == "" && c.Names == nil {
			return fmt.Errorf("the header has the number %s; if the file has no header, set Names, and otherwise Inputs", names[i])
		}
	}
	if len(names) == 0 {
		return errors.New("no column is left for the inputs")
	}
	c.Inputs = names
	for _, name := range names {
		i, err := find(name)
		if err != nil {
			return err
		}
		c.inputs = append(c.inputs, i)
	}
	return nil
}

// advice says what is odd about the header, if anything, as the end of an error.
func (c *columns) advice() string {
	text := strings.Join(c.header, "")
	named := slices.DeleteFunc(slices.Clone(c.header), func(name string) bool { return name == "" })
	switch i := strings.IndexAny(text, ",;\t|"); {
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return "; the file is not UTF-8, so give ReadCSV its Encoding"
	case len(named) == 1 && i >= 0:
		return fmt.Sprintf("; if %q parts the columns, make it the Separator, or if %.40q is a title, set SkipLines", text[i], text)
	case len(named) == 1:
		return fmt.Sprintf("; if %.40q is a title, set SkipLines", text)
	case i >= 0 && rune(text[i]) != cmp.Or(c.Separator, ','):
		return fmt.Sprintf("; if %q parts the columns, make it the Separator", text[i])
	case c.Names == nil && len(named) < len(c.header) && c.header[0] != "":
		return fmt.Sprintf("; if %.40q is in a title row, set SkipLines", named[0])
	case c.Names == nil && slices.ContainsFunc(named, isNumeral):
		return "; a file with no header needs Names"
	}
	return ""
}

func (c *columns) example(cells []string) (e Example, err error) {
	if len(cells) != len(c.header) {
		return e, fmt.Errorf("the row has %d cells, and the header %d", len(cells), len(c.header))
	}
	for _, i := range c.unnamed {
		if cells[i] != "" {
			return e, fmt.Errorf("column %d holds %.40q but has no name; name it, or list the Inputs", i+1, cells[i])
		}
	}
	if e.X, err = c.numbers(cells, c.inputs...); err != nil || c.target < 0 {
		return e, err
	}
	if c.Classes == nil {
		e.Y, err = c.numbers(cells, c.target)
		return e, err
	}
	class := slices.Index(c.Classes, cells[c.target])
	if class < 0 {
		return e, fmt.Errorf("column %q: %.40q is not among the Classes %.40q", c.Target, cells[c.target], c.Classes[:min(len(c.Classes), 12)])
	}
	e.Y = graph.Scalar(class)
	return e, nil
}

func (c *columns) numbers(cells []string, places ...int) (x graph.Tensor, err error) {
	values := make([]float32, len(places))
	for i, place := range places {
		if values[i], err = c.number(cells[place]); err != nil {
			return x, fmt.Errorf("column %q: %.40q %w", c.header[place], cells[place], err)
		}
	}
	return graph.Wrap(values), nil
}

// grouped matches what is a fraction in some countries and thousands in others.
var grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}\.\d{3}$`)

// number reads a cell. Its errors follow the cell in a sentence.
func (c *columns) number(cell string) (float32, error) {
	decimal, other := cmp.Or(c.Decimal, '.'), ','
	if decimal == ',' {
		other = '.'
	}
	switch {
	case slices.Contains(c.Missing, cell):
		return float32(math.NaN()), nil
	case !isNumeral(cell):
		return 0, errors.New("is not a plain number; see Inputs for columns to leave out, Missing for gaps and Classes for labels")
	case strings.ContainsRune(cell, other):
		return 0, fmt.Errorf("has a %q; make that the Decimal, or save the file without thousands separators", other)
	case c.Decimal == 0 && cmp.Or(c.Separator, ',') != ',' && grouped.MatchString(cell):
		return 0, errors.New("may be a fraction or thousands; set Decimal")
	}
	value, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 32)
	if err != nil {
		return 0, fmt.Errorf("is not a float32: %w", errors.Unwrap(err))
	}
	return float32(value), nil
}

// isNumeral reports whether cell has a digit, and only the characters of decimal numbers.
func isNumeral(cell string) bool {
	return strings.ContainsAny(cell, "0123456789") && strings.Trim(cell, "0123456789+-.,eE") == ""
}
