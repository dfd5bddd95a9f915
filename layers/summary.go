package layers

import (
	"fmt"
	"reflect"
	"strings"
	"text/tabwriter"
)

// An entry is a layer or a variable, in the tree that [Summary] prints.
type entry struct {
	path     string
	value    reflect.Value
	variable *NamedVar
	sameAs   string // the first path to it, if this is a later one
	children []*entry
}

func (e *entry) add(child entry) *entry {
	e.children = append(e.children, &child)
	return &child
}

// Summary draws a model as a tree of its layers and variables, with the shape of each variable and
// the number of parameters in each part. The branches of a [Parallel] have double lines.
func Summary(model any) string {
	w := walk(model)
	top := &w.root
	if len(top.children) == 1 && top.children[0].path == "" {
		top = top.children[0]
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range top.appendRows(nil, "", "", "") {
		_, _ = fmt.Fprintln(table, row) // a Builder never fails
	}
	_ = table.Flush()
	var lines []string
	for line := range strings.Lines(text.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	all, trainable := top.count()
	return fmt.Sprintf("%s\n%d parameters, %d trainable", strings.Join(lines, "\n"), all, trainable)
}

// String returns the [Summary] of s.
func (s *Sequential) String() string { return Summary(s) }

// String returns the [Summary] of p.
func (p *Parallel) String() string { return Summary(p) }

// appendRows appends a row for e, after lead, and rows for its children, after indent.
func (e *entry) appendRows(rows []string, parentPath, lead, indent string) []string {
	if name := strings.TrimPrefix(strings.TrimPrefix(e.path, parentPath), "."); name != "" {
		lead += name + ": "
	}
	row := lead + e.label() + "\t"
	if all, _ := e.count(); all > 0 {
		row += fmt.Sprint(all)
	}
	rows = append(rows, row)
	branch, lastBranch, trunk := "├─ ", "└─ ", "│  "
	if e.value.IsValid() && e.value.Type() == reflect.TypeFor[Parallel]() {
		branch, lastBranch, trunk = "╠═ ", "╚═ ", "║  "
	}
	for i, child := range e.children {
		if i == len(e.children)-1 {
			branch, trunk = lastBranch, "   "
		}
		rows = child.appendRows(rows, e.path, indent+branch, indent+trunk)
	}
	return rows
}

func (e *entry) label() string {
	switch v := e.variable; {
	case e.sameAs != "":
		return "same as " + e.sameAs
	case v != nil && v.Buffer:
		return fmt.Sprint(v.Var.Type(), ", buffer")
	case v != nil && !v.Trainable:
		return fmt.Sprint(v.Var.Type(), ", frozen")
	case v != nil:
		return fmt.Sprint(v.Var.Type())
	case !e.value.IsValid():
		return "Model"
	}
	field := e.value.FieldByName // a layer in an unexported field cannot be converted back from reflection
	switch e.value.Type() {
	case reflect.TypeFor[Activation]():
		return field("Name").String()
	case reflect.TypeFor[Recurrent]():
		return field("name").String()
	case reflect.TypeFor[Parallel]():
		return fmt.Sprintf("Parallel, from axis %d to axis %d", field("InputAxis").Int(), field("OutputAxis").Int())
	}
	return e.value.Type().Name()
}

// count returns the number of elements in e's variables, buffers aside.
func (e *entry) count() (all, trainable int) {
	if v := e.variable; v != nil && !v.Buffer {
		if all = v.Var.Type().Len(); v.Trainable {
			trainable = all
		}
	}
	for _, child := range e.children {
		a, t := child.count()
		all, trainable = all+a, trainable+t
	}
	return all, trainable
}
