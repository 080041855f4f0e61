package expr

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/google/uuid"
	"github.com/pquerna/otp"
	"github.com/pquerna/otp/totp"

	"github.com/probe/probe/checks/internal/weakcache"
)

func functions() []cel.EnvOption {
	text := cel.StringType
	return []cel.EnvOption{
		cel.Function("uuid", cel.Overload("uuid", nil, text, cel.FunctionBinding(func(...ref.Val) ref.Val {
			return types.String(uuid.NewString())
		}))),
		cel.Function("now", cel.Overload("now", nil, cel.TimestampType, cel.FunctionBinding(func(...ref.Val) ref.Val {
			return types.Timestamp{Time: time.Now().UTC().Truncate(time.Millisecond)}
		}))),
		cel.Function("pick", cel.Overload("pick", []*cel.Type{cel.ListType(cel.DynType)}, cel.DynType, cel.UnaryBinding(pick))),
		cel.Function("totp", cel.Overload("totp", []*cel.Type{text}, text, cel.UnaryBinding(func(seed ref.Val) ref.Val {
			return textOrError(oneTimeCode(textOf(seed), time.Now()))
		}))),
		cel.Function("find", cel.MemberOverload("find", []*cel.Type{text, text}, text, cel.BinaryBinding(func(in, pattern ref.Val) ref.Val {
			return textOrError(find(textOf(in), textOf(pattern)))
		}))),
	}
}

// textOf is for arguments whose type CEL has checked.
func textOf(v ref.Val) string {
	text, _ := v.(types.String)
	return string(text)
}

func textOrError(text string, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(text)
}

func pick(v ref.Val) ref.Val {
	list, ok := v.(traits.Lister)
	if !ok {
		return types.MaybeNoSuchOverloadErr(v)
	}
	size, _ := list.Size().(types.Int)
	if size == 0 {
		return types.NewErr("there is nothing to pick from")
	}
	return list.Get(rand.N(size))
}

// oneTimeCode takes a seed in base32, or the otpauth:// URL from a QR code. Its error never repeats either.
func oneTimeCode(seed string, now time.Time) (string, error) {
	options := totp.ValidateOpts{Digits: otp.DigitsSix}
	if key, err := otp.NewKeyFromURL(seed); err == nil && key.Type() == "totp" {
		seed = key.Secret()
		options = totp.ValidateOpts{Period: uint(key.Period()), Digits: key.Digits(), Algorithm: key.Algorithm()}
	}
	seed = strings.NewReplacer(" ", "", "-", "").Replace(seed)
	const mostDigits = 9
	if seed != "" && options.Digits > 0 && options.Digits <= mostDigits && options.Algorithm != otp.AlgorithmMD5 {
		if code, err := totp.GenerateCodeCustom(seed, now, options); err == nil {
			return code, nil
		}
	}
	return "", errors.New("totp takes a seed in base32, or an otpauth://totp/ URL")
}

var patterns weakcache.Cache[string, regexp.Regexp]

func compilePattern(pattern string) (*regexp.Regexp, error) {
	return patterns.Get(pattern, func() (*regexp.Regexp, error) { return regexp.Compile(pattern) })
}

// find returns the pattern's first group, or the whole match if it has none.
func find(text, pattern string) (string, error) {
	compiled, err := compilePattern(pattern)
	if err != nil {
		return "", err
	}
	match := compiled.FindStringSubmatch(text)
	if match == nil {
		return "", errors.New("nothing matches")
	}
	return match[min(1, len(match)-1)], nil
}

// checkLiteral finds a wrong argument at load, where it is written out. It keeps a pattern compiled for the runs.
func (u *usage) checkLiteral(function, argument string) error {
	var err error
	switch function {
	case "totp":
		_, err = oneTimeCode(argument, time.Now())
	case "find":
		var compiled *regexp.Regexp
		compiled, err = compilePattern(argument)
		u.patterns = append(u.patterns, compiled)
	case "xml.attr", "xml.text", "xml.count":
		if _, err = compileXPath(argument); err != nil {
			err = fmt.Errorf("%q is not an XPath: %w", argument, err)
		}
	case "attr", "text", "count":
		if _, err = compileSelector(argument); err != nil {
			err = fmt.Errorf("%q is not a CSS selector: %w", argument, err)
		}
	}
	return err
}
