package ops

import "github.com/tapir/tapir/graph"

// An Option is a setting of a convolution or a pooling. Those that take numbers take one for all
// spatial axes, or one for each.
type Option struct {
	setting setting
	count   int
	values  [maxSpatialAxes]int
	tensor  graph.Tensor
}

const maxSpatialAxes = 3

type setting int

const (
	kernelSetting setting = iota
	strideSetting
	paddingSetting
	dilationSetting
	groupsSetting
	biasSetting
	numSettings
)

var settingNames = [numSettings]string{"Kernel", "Stride", "Padding", "Dilation", "Groups", "Bias"}

// Kernel sets the size of the window, where it differs from axis to axis.
func Kernel(n ...int) Option { return newOption(kernelSetting, n) }

// Stride sets how far the window moves: by default 1 in a convolution, and its size in a pooling.
func Stride(n ...int) Option { return newOption(strideSetting, n) }

// Padding sets how many elements are added at both ends of each axis: by default, none.
func Padding(n ...int) Option { return newOption(paddingSetting, n) }

// Dilation sets how far apart the window's elements are: by default, 1.
func Dilation(n ...int) Option { return newOption(dilationSetting, n) }

// Groups splits a convolution's channels into n groups that do not mix.
func Groups(n int) Option { return newOption(groupsSetting, []int{n}) }

// Bias adds b, of shape [out], to a convolution's channels. The zero Tensor means no bias.
func Bias(b graph.Tensor) Option { return Option{setting: biasSetting, tensor: b} }

func newOption(s setting, values []int) Option {
	o := Option{setting: s, count: len(values)}
	copy(o.values[:], values)
	return o
}

// settings are the options of one call, checked, with their defaults filled in.
type settings struct {
	op     string
	axes   int
	given  [numSettings]bool
	values [numSettings][maxSpatialAxes]int
	bias   graph.Tensor
}

// maxSetting keeps the sizes that follow from settings far from overflow.
const maxSetting = 1 << 24

// parseOptions returns the settings of an op over this many spatial axes.
func parseOptions(op string, axes int, options []Option) settings {
	s := settings{op: op, axes: axes}
	for _, one := range [...]setting{strideSetting, dilationSetting, groupsSetting} {
		s.values[one] = [...]int{1, 1, 1}
	}
	for _, o := range options {
		s.set(o)
	}
	return s
}

func (s *settings) set(o Option) {
	s.given[o.setting] = true
	if o.setting == biasSetting {
		s.bias = o.tensor
		return
	}
	name := settingNames[o.setting]
	if o.count != 1 && o.count != s.axes {
		graph.Fail(s.op, nil, "%s has %d numbers, for %d spatial axes", name, o.count, s.axes)
	}
	for axis := range s.axes {
		v := o.values[axis%o.count]
		if v < flag(o.setting != paddingSetting) || v > maxSetting {
			graph.Fail(s.op, nil, "%s %d is out of range", name, v)
		}
		s.values[o.setting][axis] = v
	}
}

// forbid fails the op if one of these settings was given.
func (s *settings) forbid(settings ...setting) {
	for _, one := range settings {
		if s.given[one] {
			graph.Fail(s.op, nil, "%s is not an option of this op", settingNames[one])
		}
	}
}

// appendAttr appends the attributes that [parseGeometry] reads.
func (s *settings) appendAttr(attr []int) []int {
	attr = append(attr, s.values[groupsSetting][0])
	for axis := range s.axes {
		for _, one := range [...]setting{kernelSetting, strideSetting, dilationSetting, paddingSetting} {
			attr = append(attr, s.values[one][axis])
		}
	}
	return attr
}
