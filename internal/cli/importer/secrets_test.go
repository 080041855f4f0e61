package importer

import "testing"

func TestAKeyIsHiddenAsAUserAndInACondition(t *testing.T) {
	const key = "Zq81xKp02LmN7vTt4RrA"
	wantExamples(t, Options{}, []example{
		makes("curl https://shop.test/ -u "+key+":X", "user: ${SHOP_API_KEY}", "!"+key),
		makes("curl https://shop.test/ -u monitor2@shop.test:hunter2", "user: monitor2@shop.test"),
		makes(`endpoints: [{name: a, url: "https://shop.test/", conditions: ["[BODY] == pat(*ghp_`+key+`*)"]}]`,
			`contains("${SHOP_TOKEN}")`, "!"+key),
	})
}
