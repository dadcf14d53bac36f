mod affected;
mod commands;

use super::{Sample, failed_ids, mutates, sorted_outcomes};
use crate::{Repo, has};

const SHOP: &str = r#"
--- go.mod
module example.org/shop

go 1.21
--- money/money.go
package money

func Levy(amount int) int {
	return amount * 2
}
--- cart/cart.go
package cart

func Total(prices []int) (sum int) {
	for _, price := range prices {
		sum += price
	}
	return
}
--- cart/cart_test.go
package cart

import (
	"fmt"
	"os"
	"testing"
)

var prices []byte

func TestMain(m *testing.M) {
	prices, _ = os.ReadFile("testdata/prices.txt")
	os.Exit(m.Run())
}

func TestTable(t *testing.T) {
	for name, sum := range map[string]int{"one": 1, "two": 2} {
		sum := sum
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if Total([]int{sum}) != sum {
				t.Fail()
			}
		})
	}
}

func TestData(t *testing.T) {
	if len(prices) == 0 {
		t.Fatal("TestMain has not run")
	}
}

func TestLater(t *testing.T) { t.Skip() }

func ExampleTotal() {
	fmt.Println(Total([]int{1, 2}))
	// Output: 3
}

func ExampleTotal_onlyCompiled() { panic("it ran") }
--- cart/slow_test.go
//go:build slow

package cart

import "testing"

func TestTagged(t *testing.T) {}
--- cart/testdata/prices.txt
1
--- tax/tax_test.go
package tax

import (
	"testing"

	"example.org/shop/money"
)

func TestDoubles(t *testing.T) {
	if got := money.Levy(2); got != 4 {
		t.Errorf("got %d", got)
	}
}

func TestAfter(t *testing.T) {}"#;

#[test]
#[ignore = "needs Go"]
fn go_test() {
    let sample = Sample {
        files: SHOP.to_owned(),
        words: "",
        program: "go",
        tests: &[
            "cart/cart_test.go::ExampleTotal",
            "cart/cart_test.go::TestData",
            "cart/cart_test.go::TestLater (skipped)",
            "cart/cart_test.go::TestTable",
            "tax/tax_test.go::TestAfter",
            "tax/tax_test.go::TestDoubles",
        ],
        fault: ["money/money.go", "amount * 2", "amount * 3"],
        noticer: ("tax/tax_test.go::TestDoubles", 11),
        typo: ["cart/cart.go", "sum += price", "sum += prize"],
        crash: (["cart/cart_test.go", "if len(prices) == 0 {", "if os.Exit(7); true {"], "cart/cart_test.go::TestData"),
    };
    let repo = Repo::new(&sample.files);
    sample.check(&repo);
    assert_eq!(sorted_outcomes(&repo.events("-- -tags slow -run Tagged ./cart")), ["cart/slow_test.go::TestTagged"]);

    repo.save(
        "money/main_test.go",
        "package money\nimport (\"os\"; \"testing\")\nfunc TestMain(*testing.M) { os.Exit(1) }\n",
    );
    assert_eq!(failed_ids(&repo.events("")), ["money"]);
    repo.git("clean -qf money");

    // A panic ends its package's binary, as it does in the plain run.
    repo.edit("money/money.go", "return amount * 2", "panic(\"no rate\")");
    assert_eq!(failed_ids(&repo.events("")), ["tax/tax_test.go::TestDoubles"]);
    repo.git("checkout -q .");
    repo.edit("cart/cart.go", "sum += price", "sum = price + 1");
    let screen = repo.test("--junit ../report.xml").expect(1, "").stdout;
    has(&screen, &["\n    --- FAIL: TestTable/two", "\nFAIL\texample.org/shop/cart", "\nok  \texample.org/shop/tax"]);
    assert!(!screen.contains("=== RUN") && !screen.contains("\"Action\""), "{screen}");
    has(&repo.read("../report.xml"), &["TestTable/one", "TestTable/two"]);
    repo.git("checkout -q .");
    let edit = "_ = \"a\" + \"b\"[1:]\n\treturn amount * 2";
    mutates(
        &repo,
        ["money/money.go", "return amount * 2", edit],
        "0 killed, 1 survived, 0 timed out, 0 crashed, 3 did not compile",
    );
}
