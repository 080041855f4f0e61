package config

import (
	"hash/maphash"
	"reflect"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/insider"
)

// Running returns the journey of that name in the config that is in force, or nil.
type Running func(name string) *Journey

// compile gives j its compiled form. It is the one place that decides whether a reload has left a journey unchanged.
//
// A reload reads and checks every journey as a first load does. What comes of that is the spec, which is all that the compiler is
// given: defaults, shared steps, variables and the content of files are in it by now. So the same spec would compile to the same.
func (running Running) compile(j *Journey, spec checks.Spec) (err error) {
	j.specSum = sumOf(spec)
	if running != nil {
		// A journey can be closed and still be known, as when it has left a hub's own agent, or has left this shard and come back.
		if former := running(spec.Name); former != nil && former.specSum == j.specSum && !former.IsClosed(insider.Key{}) {
			j.Journey = former.Journey
			return nil
		}
	}
	j.Journey, err = checks.Compile(spec)
	return err
}

// sumSeed is random, so nobody can choose two specs with one sum. By chance, one edit in 2^64 has it.
var sumSeed = maphash.MakeSeed()

// sumOf stands in for a spec, which is too large to keep. It finds the fields by reflection, so that a new one cannot be left out.
// JSON would not do: it drops some fields, the kind of a step, and bytes that are not UTF-8.
func sumOf(spec checks.Spec) uint64 {
	var sum maphash.Hash
	sum.SetSeed(sumSeed)
	addToSum(&sum, reflect.ValueOf(spec))
	return sum.Sum64()
}

func addToSum(sum *maphash.Hash, v reflect.Value) {
	isZero := v.IsZero() // which also tells no list from an empty one
	maphash.WriteComparable(sum, isZero)
	switch kind := v.Kind(); {
	case isZero:
	case kind == reflect.Bool:
	case v.CanInt():
		maphash.WriteComparable(sum, v.Int())
	case v.CanUint():
		maphash.WriteComparable(sum, v.Uint())
	case kind == reflect.String:
		maphash.WriteComparable(sum, maphash.String(sumSeed, v.String()))
	case kind == reflect.Pointer, kind == reflect.Interface:
		maphash.WriteComparable(sum, v.Elem().Type())
		addToSum(sum, v.Elem())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			addToSum(sum, v.Field(i))
		}
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		maphash.WriteComparable(sum, maphash.Bytes(sumSeed, v.Bytes()))
	case kind == reflect.Slice:
		maphash.WriteComparable(sum, v.Len())
		for i := range v.Len() {
			addToSum(sum, v.Index(i))
		}
	case kind == reflect.Map:
		maphash.WriteComparable(sum, sumOfMap(v))
	default: // what cannot be summed up counts as changed
		maphash.WriteComparable(sum, maphash.MakeSeed())
	}
}

// sumOfMap is the same in whatever order the entries come.
func sumOfMap(v reflect.Value) (total uint64) {
	for key, member := range v.Seq2() {
		var sum maphash.Hash
		sum.SetSeed(sumSeed)
		addToSum(&sum, key)
		addToSum(&sum, member)
		total += sum.Sum64()
	}
	return total
}
