package checks

import (
	"bytes"
	"encoding/json"
	"net/http/httptest"
	"strings"
	"testing"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

func FuzzSearchedJSONEqualsDecodedJSON(f *testing.F) {
	f.Add([]byte(` { "a" : {"b":[1,{"c":"}\""}], "": -0 ,"b" :true} , "\u0061\\":9007199254740993,"é":1e400,"n":null,"s":"\ud800","o":{}	} `))
	f.Add([]byte("{\"\xff\":\"\xff\",\"big\":18446744073709551615,\"bigger\":18446744073709551616}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		searched, err := (&answer{body: text}).json()
		if err != nil {
			if json.Valid(text) {
				t.Fatal(err)
			}
			return
		}
		var compare func(searched, decoded ref.Val)
		compare = func(searched, decoded ref.Val) {
			if object, isObject := searched.(*lazyObject); isObject {
				members, _ := decoded.(traits.Mapper)
				for keys := members.Iterator(); keys.HasNext() == types.True; {
					key := keys.Next()
					member, found := (&lazyObject{text: object.text}).Find(key)
					if !found {
						t.Fatalf("%q is not found", key)
					}
					compare(member, members.Get(key))
				}
				if _, found := object.Find(types.String("absent")); found != (members.Contains(types.String("absent")) == types.True) {
					t.Error("a member is found that is not there")
				}
			}
			if searched.Type() != decoded.Type() || searched.Equal(decoded) != types.True || decoded.Equal(searched) != types.True {
				t.Errorf("searching gives %v, and decoding %v", searched, decoded)
			}
		}
		compare(searched, decodeWhole(bytes.TrimSpace(text)))
	})
}

func TestObjectsWorkWithEveryOperation(t *testing.T) {
	s := serve(t, reply(200, `{"a":{"b":1},"empty":{},"list":[1,2,3,4,5,6,7,8,9,10]}`))
	wantPass(t, runSteps(t, Step{URL: s.url("/"), Capture: []Field{{"a", "json.a"}}}, Step{URL: s.url("/"), Expect: []Text{
		`has(json.a.b) && !has(json.a.c) && json.?c.orValue(2) == 2`, `json.a == {"b": 1} && {"b": 1} == json.a && vars.a == json.a`,
		`"a" in json && size(json) == 3 && json.exists(key, key == "list") && type(json.a) == map`, `json.list.all(n, n >= json.a.b)`,
		`!optional.ofNonZeroValue(json.empty).hasValue() && "%s".format([json.a]) == "{b: 1}"`,
	}}))
}

func BenchmarkRunOnAKeptConnection(b *testing.B) {
	s := httptest.NewUnstartedServer(reply(200, `{"sku":"A1","name":"`+strings.Repeat("a", 400)+`","tags":["a","b"],"price":19.99}`))
	s.Start()
	defer s.Close()
	j, err := Compile(Spec{Name: "price", ReuseConnections: true, Steps: []Step{{URL: Text(s.URL + "/price?sku=A1"), Expect: []Text{"json.price > 0"}}}})
	if err != nil {
		b.Fatal(err)
	}
	defer j.Close()
	options := RunOptions{Ledger: NewLedger(LedgerOptions{})}
	b.ReportAllocs()
	for b.Loop() {
		if r, err := j.Run(b.Context(), options); err != nil || r.Outcome != Pass {
			b.Fatal(err, r.Failure)
		}
	}
}
