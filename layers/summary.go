package layers

import (
	"fmt"
	"reflect"
	"strings"
	"text/tabwriter"
)

// Summary draws a model as a tree of its layers and variables, with the shape of each variable and
// the number of parameters in each part. The branches of a [Parallel] have double lines.
func Summary(model any) string {
	w := walk(model)
	top := &w.root
	if len(top.parts) == 1 && top.parts[0].path == "" {
		top = top.parts[0]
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

// appendRows appends a row for p, after lead, and rows for its parts, after indent.
func (p *part) appendRows(rows []string, parentPath, lead, indent string) []string {
	if name := strings.TrimPrefix(strings.TrimPrefix(p.path, parentPath), "."); name != "" {
		lead += name + ": "
	}
	row := lead + p.label() + "\t"
	if all, _ := p.count(); all > 0 {
		row += fmt.Sprint(all)
	}
	rows = append(rows, row)
	branch, lastBranch, trunk := "├─ ", "└─ ", "│  "
	if p.value.IsValid() && p.value.Type() == reflect.TypeFor[Parallel]() {
		branch, lastBranch, trunk = "╠═ ", "╚═ ", "║  "
	}
	for i, child := range p.parts {
		if i == len(p.parts)-1 {
			branch, trunk = lastBranch, "   "
		}
		rows = child.appendRows(rows, p.path, indent+branch, indent+trunk)
	}
	return rows
}

func (p *part) label() string {
	switch v := p.variable; {
	case p.sameAs != "":
		return "same as " + p.sameAs
	case v != nil && v.Buffer:
		return fmt.Sprint(v.Var.Type(), ", buffer")
	case v != nil && !v.Trainable:
		return fmt.Sprint(v.Var.Type(), ", frozen")
	case v != nil:
		return fmt.Sprint(v.Var.Type())
	case !p.value.IsValid():
		return "Model"
	}
	field := p.value.FieldByName // a layer in an unexported field cannot be converted back from reflection
	switch p.value.Type() {
	case reflect.TypeFor[Activation]():
		return field("Name").String()
	case reflect.TypeFor[Recurrent]():
		return field("name").String()
	case reflect.TypeFor[Parallel]():
		return fmt.Sprintf("Parallel, from axis %d to axis %d", field("InputAxis").Int(), field("OutputAxis").Int())
	}
	return p.value.Type().Name()
}

// count returns the number of elements in p's variables, buffers aside.
func (p *part) count() (all, trainable int) {
	if v := p.variable; v != nil && !v.Buffer {
		if all = v.Var.Type().Len(); v.Trainable {
			trainable = all
		}
	}
	for _, child := range p.parts {
		a, t := child.count()
		all, trainable = all+a, trainable+t
	}
	return all, trainable
}
