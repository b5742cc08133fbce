; What an executable needs of the C library. Standard output is buffered, and is flushed before any error.

declare i32 @putchar(i32)
declare i32 @fflush(ptr)
declare i64 @write(i32, ptr, i64)
declare i32 @snprintf(ptr, i64, ptr, ...)
declare i32 @strcmp(ptr, ptr)
declare i64 @strlen(ptr)

@hb.number_format = private constant [7 x i8] c"%s%llu\00"
@hb.minus = private constant [2 x i8] c"-\00"

define internal void @hb.show_text(i1 %to_errors, ptr %text, i64 %size) noinline nounwind {
entry:
  br i1 %to_errors, label %errors, label %test
errors:
  call i32 @fflush(ptr null)
  call i64 @write(i32 2, ptr %text, i64 %size)
  ret void
test:
  %at = phi i64 [0, %entry], [%next, %put]
  %more = icmp slt i64 %at, %size
  br i1 %more, label %put, label %done
put:
  %address = getelementptr i8, ptr %text, i64 %at
  %byte = load i8, ptr %address
  %code = zext i8 %byte to i32
  call i32 @putchar(i32 %code)
  %next = add i64 %at, 1
  br label %test
done:
  ret void
}

define internal void @hb.show_number(i1 %to_errors, i128 %number) noinline nounwind {
  %digits = alloca [24 x i8]
  %is_negative = icmp slt i128 %number, 0
  %nothing = getelementptr i8, ptr @hb.minus, i64 1
  %sign = select i1 %is_negative, ptr @hb.minus, ptr %nothing
  %size = call i128 @llvm.abs.i128(i128 %number, i1 false)
  %word = trunc i128 %size to i64
  %count = call i32 (ptr, i64, ptr, ...) @snprintf(ptr %digits, i64 24, ptr @hb.number_format, ptr %sign, i64 %word)
  %length = sext i32 %count to i64
  call void @hb.show_text(i1 %to_errors, ptr %digits, i64 %length)
  ret void
}

; A decimal number of at most 30 digits, or 2^126 for any other text.
define internal i128 @hb.parse(ptr %text) nounwind {
entry:
  %first = load i8, ptr %text
  %is_negative = icmp eq i8 %first, 45
  %skipped = zext i1 %is_negative to i64
  %digits = getelementptr i8, ptr %text, i64 %skipped
  %count = call i64 @strlen(ptr %digits)
  %last = sub i64 %count, 1
  %is_short = icmp ult i64 %last, 30
  br i1 %is_short, label %digit, label %bad
digit:
  %at = phi i64 [0, %entry], [%next, %good]
  %sum = phi i128 [0, %entry], [%total, %good]
  %address = getelementptr i8, ptr %digits, i64 %at
  %byte = load i8, ptr %address
  %value = sub i8 %byte, 48
  %is_digit = icmp ult i8 %value, 10
  br i1 %is_digit, label %good, label %bad
good:
  %wide = zext i8 %value to i128
  %shifted = mul i128 %sum, 10
  %total = add i128 %shifted, %wide
  %next = add i64 %at, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %digit, label %done
done:
  %negated = sub i128 0, %total
  %number = select i1 %is_negative, i128 %negated, i128 %total
  ret i128 %number
bad:
  ret i128 85070591730234615865843651857942052864
}
