; Every block that a run allocates is in one list, newest first, behind two words: the older block and the newer.

declare ptr @calloc(i64, i64)
declare void @free(ptr)

; Zeroed, or null.
define internal noalias ptr @hb.allocate(ptr %context, i64 %count, i64 %unit) noinline nounwind {
  %fits = icmp ult i64 %count, 72057594037927936
  br i1 %fits, label %ask, label %none
ask:
  %size = mul i64 %count, %unit
  %total = add i64 %size, 16
  %block = call ptr @calloc(i64 1, i64 %total)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %none, label %link
link:
  %older = load ptr, ptr %context
  store ptr %older, ptr %block
  store ptr %block, ptr %context
  %is_first = icmp eq ptr %older, null
  br i1 %is_first, label %done, label %back
back:
  %older_link = getelementptr ptr, ptr %older, i64 1
  store ptr %block, ptr %older_link
  br label %done
done:
  %data = getelementptr ptr, ptr %block, i64 2
  ret ptr %data
none:
  ret ptr null
}

define internal void @hb.unlink(ptr %context, ptr %block) noinline nounwind {
  %older = load ptr, ptr %block
  %link = getelementptr ptr, ptr %block, i64 1
  %newer = load ptr, ptr %link
  %is_newest = icmp eq ptr %newer, null
  %holder = select i1 %is_newest, ptr %context, ptr %newer
  store ptr %older, ptr %holder
  %is_oldest = icmp eq ptr %older, null
  br i1 %is_oldest, label %done, label %back
back:
  %older_link = getelementptr ptr, ptr %older, i64 1
  store ptr %newer, ptr %older_link
  br label %done
done:
  call void @free(ptr %block)
  ret void
}

define internal void @hb.free(ptr %context, ptr %data) nounwind {
  %is_null = icmp eq ptr %data, null
  br i1 %is_null, label %done, label %unlink
unlink:
  %block = getelementptr ptr, ptr %data, i64 -2
  call void @hb.unlink(ptr %context, ptr %block)
  br label %done
done:
  ret void
}

; Frees every block that is newer than the mark.
define internal void @hb.release(ptr %context, ptr %mark) nounwind {
  br label %test
test:
  %newest = load ptr, ptr %context
  %reached = icmp eq ptr %newest, %mark
  br i1 %reached, label %done, label %unlink
unlink:
  call void @hb.unlink(ptr %context, ptr %newest)
  br label %test
done:
  ret void
}

!0 = !{!"hornbeam"}
