package public

import (
	"reflect"
	"testing"
)

func TestOverallIsAMajorOutageOnlyIfMostComponentsHaveOne(t *testing.T) {
	for _, c := range []struct {
		states []State
		want   State
	}{
		{nil, NoData},
		{[]State{Operational, UnderMaintenance}, UnderMaintenance},
		{[]State{NoData, UnderMaintenance}, NoData},
		{[]State{NoData, Degraded}, Degraded},
		{[]State{MajorOutage, Operational}, PartialOutage},
		{[]State{MajorOutage, Operational, MajorOutage}, MajorOutage},
	} {
		var components []Component
		for _, state := range c.states {
			components = append(components, Component{State: state})
		}
		if got := Overall(components); got != c.want {
			t.Errorf("%v gave %s, want %s", c.states, got, c.want)
		}
	}
}

func TestGroupsKeepTheOrderOfTheirFirstComponents(t *testing.T) {
	cart := Component{Name: "Cart", Group: "Shop", State: Operational}
	mail := Component{Name: "Mail", State: Operational}
	search := Component{Name: "Search", Group: "Shop", State: Degraded}
	want := []Group{
		{Name: "Shop", State: Degraded, Components: []Component{cart, search}},
		{State: Operational, Components: []Component{mail}},
	}
	if got := (View{Components: []Component{cart, mail, search}}).Groups(); !reflect.DeepEqual(got, want) {
		t.Errorf("groups: %+v", got)
	}
}
