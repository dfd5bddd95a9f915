package backends

// An Accelerator is a [Device] with memory of its own, such as a GPU.
//
// Package graph decides what is copied and when, and keeps buffers for reuse, so an accelerator needs
// no pool. Calls on it, its buffers and its plans take effect in the order in which they were made,
// whatever the goroutine. So a call may return while its work is still queued, and a buffer may be
// reused or freed as soon as the last call that uses it has returned.
//
// Its Compile method, for data in host memory, can simply call [CompileStaged].
type Accelerator interface {
	Device
	// Allocate returns a buffer of size bytes, at least 1, whose contents are undefined. If there
	// is no room, the error wraps [ErrOutOfMemory], and the device goes on working.
	Allocate(size int) (Buffer, error)
	// CompileResident is like Compile, for data in the device's buffers. p has no Call and no Result:
	// package graph cuts a program at those, and runs them on the host.
	CompileResident(p *Program) (ResidentPlan, error)
}

// A Buffer is memory on an [Accelerator]. Offsets are in bytes, and data is never empty.
type Buffer interface {
	// Upload copies data into the buffer. The caller may change data as soon as it returns.
	Upload(offset int, data []byte) error
	// Download fills data from the buffer, once all earlier work on it is done.
	Download(offset int, data []byte) error
	// Free gives the memory back to the device. It is called once at most, from any goroutine.
	Free()
}

// A ResidentPlan is a program compiled for an [Accelerator]'s buffers. Any number of goroutines may
// launch it at once. It may also be an [Overwriter].
type ResidentPlan interface {
	// Scratch returns how many bytes a launch needs for its temporaries.
	Scratch() int
	// Launch is like [Plan.Run]. If the program has a node that can fail, it waits for the outcome and
	// returns any [*Fault]. It keeps no part of l.
	Launch(l *Launch) error
}

// A Launch is the memory for one run of a [ResidentPlan]. A buffer may be larger than its contents.
// None is nil, even for a tensor with no elements, except as said of an [Operand].
type Launch struct {
	Inputs  []Operand
	Outputs []Buffer // each is written from its start
	Scratch Buffer   // no other launch is using it, and its contents are undefined
	Scalars []byte   // on the host, 8 bytes apart: learning rates, random keys, the starts of slices
}

// An Operand is where the first element of an input lies. Offset is in bytes, and a multiple of the
// element's size. A nil Buffer means [Launch.Scalars]: any input of rank 0 may be there in one launch,
// and in a buffer in the next.
type Operand struct {
	Buffer Buffer
	Offset int
}
