package graph

// force returns the value at an index, in the middle of a pass. It evaluates every node not yet
// evaluated and keeps all their results, so that no node runs twice and gradients can still use them.
func (t *Tape) force(index int) Tensor {
	r := t.enter("Run")
	defer r.mu.Unlock()
	if r.drafting != "" && !r.abstract {
		Fail(r.drafting, []Tensor{t.pending(index)}, "elements cannot be read inside %s: use Where, or read them outside", r.drafting)
	}
	if r.values[index].known {
		return r.read(index)
	}
	if r.abstract {
		Fail("Expand", nil, "an expansion cannot read the elements of its operands")
	}
	r.demands = r.demands[:0]
	for _, n := range r.nodes[r.done:] {
		for i := range n.out {
			r.demand(n.results + i)
		}
	}
	if r.values[index].variable != nil {
		r.demand(index)
	}
	if r.failure == nil {
		r.failure = r.evaluate(false)
	}
	if r.failure != nil {
		panic(r.failure)
	}
	if !r.values[index].known {
		panic(newError("Run", nil, errNoValue, nil))
	}
	return r.read(index)
}

// demand asks the next evaluation for a value.
func (r *recording) demand(index int) {
	if !r.values[index].known {
		r.demands = append(r.demands, index)
	}
}

// evaluate runs the nodes not yet evaluated, and makes the demanded values known. The last
// evaluation of a pass also computes its assignments, and commits them.
func (r *recording) evaluate(last bool) error {
	if err := r.cancelled(); err != nil {
		return err
	}
	wanted := len(r.demands)
	if last {
		for _, u := range r.uses {
			if u.assigned {
				r.demands = append(r.demands, u.index)
			}
		}
	}
	r.extract(r.demands)
	p, err := planFor(&r.trace, r.device)
	if err != nil {
		return err
	}
	b := &r.binding
	b.reset()
	for i, index := range r.demands[:wanted] {
		var x Tensor
		if v := &r.values[index]; last {
			x = allocateIn(p.home(i), v.layout.dense)
		} else {
			x, v.loan = r.loans.lend(p.home(i), v.layout.dense)
		}
		b.addOutput(x)
	}
	if err := state.bind(r, p, last); err != nil {
		return err
	}
	if r.team != nil {
		if err := r.team.begin(&r.trace, last); err != nil {
			return err
		}
	}
	b.stop = r.stop
	if step, err := r.run(p); err != nil {
		return r.failureAt(r.nodes[r.done+step], err)
	}
	if p.spread != nil && last {
		fetchScalars(b.results[:wanted])
	}
	if err := r.cancelled(); err != nil {
		return err
	}
	if r.team != nil {
		if err := r.team.End(); err != nil {
			return err
		}
	}
	for i, index := range r.demands[:wanted] {
		v := &r.values[index]
		v.Tensor, v.known, v.variable, v.role = b.results[i], true, nil, plainInput
	}
	r.done = len(r.nodes)
	if last {
		state.commit(r, b.results[wanted:])
	}
	return nil
}

// fetchScalars brings the scalars among a pass's results, such as a loss, to the host. They are nearly always read
// there, and would otherwise hold device memory until a collection.
func fetchScalars(results []Tensor) {
	for i, x := range results {
		if x.layout.len == 1 && x.data.home() != nil {
			results[i].data = x.data.fetched()
		}
	}
}

func (r *recording) failureAt(n node, cause error) error {
	var at *site
	if n.site >= 0 {
		at = &r.sites[n.site]
	}
	return n.failure(cause, at)
}
