package layers

import (
	"reflect"
	"strconv"
	"strings"
	"unicode"

	"github.com/tapir/tapir/graph"
)

// parseField returns what a field adds to a path, and whether it holds buffers.
func parseField(f reflect.StructField) (name string, buffer bool) {
	tag := strings.Split(f.Tag.Get("tapir"), ",")
	name = tag[0]
	if name == "" && !f.Anonymous {
		name = snakeCase(f.Name)
	}
	for _, option := range tag[1:] {
		switch option {
		case "buffer":
			buffer = true
		case "inline":
			name = ""
		default:
			graph.Fail("Vars", nil, "the tag of field %s has the unknown option %q", f.Name, option)
		}
	}
	return name, buffer
}

func join(path, name string) string {
	if path == "" || name == "" {
		return path + name
	}
	return path + "." + name
}

// snakeCase turns RunningMean into running_mean, QKVProj into qkv_proj and Conv2D into conv2d.
func snakeCase(name string) string {
	var b strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' &&
			(unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}

// indexName returns what element i of a list adds to a path. PyTorch tells the weights of a
// recurrent layer apart by a suffix instead, as in "weight_ih_l0".
func indexName(list reflect.Value, i int) string {
	if suffixOf(list.Index(i)) != "" {
		return ""
	}
	return strconv.Itoa(i)
}

func suffixOf(v reflect.Value) string {
	if v.Type() == reflect.TypeFor[RecurrentWeights]() {
		return v.FieldByName("suffix").String()
	}
	return ""
}
