package formats

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"
)

// parquetScalar returns the conversion for the values of a leaf.
func parquetScalar(kind parquet.Kind, logical format.LogicalTypeValue) func(parquet.Value) (cell, error) {
	plain := func(convert func(parquet.Value) cell) func(parquet.Value) (cell, error) {
		return func(v parquet.Value) (cell, error) { return convert(v), nil }
	}
	switch t := logical.(type) {
	case *format.DateType:
		return func(v parquet.Value) (cell, error) { return instantCell(int64(v.Int32()), day) }
	case *format.TimestampType:
		tick := t.Unit.Value.Duration()
		return func(v parquet.Value) (cell, error) { return instantCell(v.Int64(), tick) }
	case *format.DecimalType:
		return func(v parquet.Value) (cell, error) { return decimalCell(v, t.Scale) }
	case *format.UUIDType:
		return plain(func(v parquet.Value) cell {
			b := v.ByteArray()
			return cell{kind: stringCell, text: fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])}
		})
	case *format.Float16Type:
		return plain(func(v parquet.Value) cell {
			half := float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray()))
			return floatCell(float64(half.Float32()), 32)
		})
	case *format.IntType:
		if !t.IsSigned && kind == parquet.Int32 {
			return plain(func(v parquet.Value) cell { return intCell(int64(v.Uint32())) })
		} else if !t.IsSigned {
			return plain(func(v parquet.Value) cell { return cell{kind: numberCell, text: strconv.FormatUint(v.Uint64(), 10)} })
		}
	}
	return physicalCell
}

func physicalCell(v parquet.Value) (cell, error) {
	switch v.Kind() {
	case parquet.Boolean:
		return boolCell(v.Boolean()), nil
	case parquet.Int32:
		return intCell(int64(v.Int32())), nil
	case parquet.Int64:
		return intCell(v.Int64()), nil
	case parquet.Float:
		return floatCell(float64(v.Float()), 32), nil
	case parquet.Double:
		return floatCell(v.Double(), 64), nil
	case parquet.Int96: // Spark's timestamp: nanoseconds into a Julian day, to the microsecond
		const julianDayOf1970 = 2440588
		words := v.Int96()
		nanos, days := int64(words[1])<<32|int64(words[0]), int64(int32(words[2]))-julianDayOf1970
		return instantCell(days*day.Microseconds()+nanos/1000, time.Microsecond)
	}
	return bytesCell(v.ByteArray()), nil
}

// decimalCell reads an integer, which in bytes is big-endian two's complement, with scale digits after its point.
func decimalCell(v parquet.Value, scale int32) (cell, error) {
	const widestDigits, widestBytes = 76, 32 // Arrow's decimal256
	unscaled := new(big.Int)
	switch v.Kind() {
	case parquet.Int32:
		unscaled.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		unscaled.SetInt64(v.Int64())
	default:
		b := v.ByteArray()
		if len(b) > widestBytes {
			return cell{}, fmt.Errorf("a decimal of %d bytes is too wide", len(b))
		}
		if unscaled.SetBytes(b); len(b) > 0 && int8(b[0]) < 0 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	if scale < 0 || scale > widestDigits {
		return cell{}, fmt.Errorf("a decimal cannot have %d digits after its point", scale)
	}
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return cell{kind: numberCell, text: new(big.Rat).SetFrac(unscaled, divisor).FloatString(int(scale))}, nil
}
