package main

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/tapir/tapir/data"
)

const noVoid = -1

// readTask reads a folder into memory. The values in its masks, in rising order, are the classes.
func readTask(folder, voidFlag string) (job task, err error) {
	files := os.DirFS(folder)
	splits := []*data.Dataset{&job.train, &job.test, &job.val}
	var values []int
	for i, name := range []string{"train", "test", "val"} {
		if name == "val" && !exists(files, name) {
			splits = splits[:i]
			break
		}
		var found []int
		if *splits[i], found, err = readSplit(files, name); err != nil {
			return job, fmt.Errorf("reading %s: %w", folder, err)
		}
		values = append(values, found...)
	}
	slices.Sort(values)
	values = slices.Compact(values)
	void, err := chooseVoid(voidFlag, values, exists(files, "train/labels"))
	if err != nil {
		return job, err
	}
	values = slices.DeleteFunc(values, func(v int) bool { return v == void })
	if job.classes = len(values); job.classes < 2 {
		return job, fmt.Errorf("the masks in %s need two classes or more, and have the values %v", folder, values)
	}
	classOf := map[int]int{void: job.classes}
	for class, value := range values {
		classOf[value] = class
	}
	for _, set := range splits {
		*set = data.Cache(data.Map(*set, data.Relabel(classOf)))
	}
	fmt.Printf("%d training images; the classes are the mask values %v\n", job.train.Len(), values)
	if void != noVoid {
		fmt.Printf("the value %d is void: see -void\n", void)
	}
	return job, nil
}

// readSplit returns the images of one split, and the values in their masks.
func readSplit(files fs.FS, name string) (data.Dataset, []int, error) {
	masks := name + "/masks"
	if exists(files, name+"/labels") {
		masks = name + "/labels"
	}
	set, err := data.ImageMasks(files, name+"/images", masks, data.RGB)
	if err != nil {
		return nil, nil, err
	}
	set = data.Cache(set)
	values, err := data.Labels(set)
	return set, values, err
}

// chooseVoid returns the mask value that stands for no class. Left to itself, it knows two habits:
// CamVid's folder "labels" with the values 0 to 11, and Pascal VOC's 255 after 0, 1 and so on.
func chooseVoid(voidFlag string, values []int, inLabels bool) (int, error) {
	switch n := len(values); {
	case voidFlag == "auto" && inLabels && n == 12 && values[11] == 11,
		voidFlag == "auto" && n > 2 && values[n-2] == n-2 && values[n-1] == 255:
		return values[n-1], nil
	case voidFlag == "auto", voidFlag == "none":
		return noVoid, nil
	}
	void, err := strconv.Atoi(voidFlag)
	if err != nil {
		return 0, fmt.Errorf("-void is %q, not a number, none or auto", voidFlag)
	}
	return void, nil
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return err == nil
}
