package answer

import (
	"bytes"
	"encoding/json"
	"testing"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

func FuzzSearchedJSONEqualsDecodedJSON(f *testing.F) {
	f.Add([]byte(` { "a" : {"b":[1,{"c":"}\""}], "": -0 ,"b" :true} , ` +
		`"\u0061\\":9007199254740993,"é":1e400,"n":null,"s":"\ud800","o":{}	} `))
	f.Add([]byte("{\"\xff\":\"\xff\",\"big\":18446744073709551615,\"bigger\":18446744073709551616}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		searched, err := (&Answer{Body: text}).JSON()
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
