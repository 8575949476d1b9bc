-- Runs a batch of calls on rows, in order. wire.rs writes the arguments and reads the reply.
--
-- KEYS     each call's row; the directories of packed rows; then the other keys, which calls name by
--          position (0 for none). Unless the script only reads, the last is one that never exists,
--          so that the prelude sets `full`.
-- ARGV[1]  the calls. packed.lua, which comes before this, has the other arguments.
-- Reply    for each call the row that it found, its entry in a list, or a code; then the time; then
--          the sizes of any directories that were read
--
-- A script that fails keeps its earlier writes, so each call checks all before it changes any.
-- luacheck: read globals redis struct KEYS ARGV full open_packed

local READ, REMOVE_ENTRY, SWAP_WHEN_FULL = 0, 1, 3 -- 2 is a plain swap
local NO_BLOB, KEEP, PUT, DROP, STAGED = 0, 1, 2, 3, 4
local ABSENT, DONE, NO_ENTRY, UNREADABLE, FULL, STAGE_GONE = 0, 1, 2, 3, 4, 5
local HEADER = 14 -- a row's revision and time of writing

local call, try, decode, sub, keys = redis.call, redis.pcall, struct.unpack, string.sub, KEYS
local calls = ARGV[1]
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local written_at = struct.pack('>I6', now)

-- The reply to a `try`, or nil if the key is of another type.
local function typed(reply)
  if type(reply) ~= 'table' then return reply end
  if not reply.err:find('WRONGTYPE', 1, true) then error(reply.err) end
end

local function can_move(index, counter)
  if index == 0 then return true end
  if not typed(try('ZCARD', keys[index])) then return false end
  if counter == 0 then return true end
  local total = typed(try('GET', keys[counter]))
  return total == false or (total and #total < 19 and total:find('^%-?[1-9]%d*$'))
end

-- Adds an entry, or without a score removes it. Returns how many came or went, or nil for an index
-- of another type.
local function move(index, counter, member, score)
  local moved = score and try('ZADD', keys[index], score, member) or try('ZREM', keys[index], member)
  if moved ~= 1 then return typed(moved) end
  if counter ~= 0 then
    local bytes = decode('>I4', member, #member - 3)
    if call(score and 'INCRBY' or 'DECRBY', keys[counter], bytes) == 0 then
      call('DEL', keys[counter])
    end
  end
  return moved
end

local function set(key, value, ttl)
  if ttl == '' then call('SET', key, value) else call('SET', key, value, 'PX', ttl) end
end

local function write_blob(action, key, stage, bytes, ttl)
  if action == PUT then return set(key, bytes, ttl) end
  if action == DROP then return call('UNLINK', key) end
  if action == STAGED then call('RENAME', stage, key) end
  if action == KEEP or action == STAGED then
    if ttl == '' then call('PERSIST', key) else call('PEXPIRE', key, ttl) end
  end
end

local count, directories, first_call = decode('>HH', calls)
local replies = call('MGET', unpack(keys, 1, count))

-- MGET takes a key of another type for a missing one, and a missing row may be packed. One EXISTS
-- rules out both. A replica that sends places expects directories, so it need not ask about those.
local function is_any_hidden()
  local names, length = {}, 0
  for i = 1, count do
    if not replies[i] then
      length = length + 1
      names[length] = keys[i]
    end
  end
  if length == 0 then return false end
  for i = 1, ARGV[3] and 0 or directories do names[length + i] = keys[count + i] end
  return call('EXISTS', unpack(names)) > 0
end

local hidden = is_any_hidden()
local packed = (hidden or ARGV[3]) and open_packed(now)
local written = {} -- false for a row that has given up its key

-- A row that was packed gets a key again, so that its revision changes even within a millisecond.
local function swap(i, key, at, was_packed)
  local slot, refusal
  if packed and not was_packed then
    slot, refusal = packed.slot_to_fill(i)
    if refusal then return refusal end
  end
  local revision, value, ttl, old, old_counter, old_member, new, new_counter, new_member, score,
    action, rest = decode('>c8I4c0Bc0HHHc0HHHc0Bc0B', calls, at)
  local blob, stage, bytes
  if action ~= NO_BLOB then
    blob, stage, bytes = decode('>HHI4c0', calls, rest)
    if not typed(try('STRLEN', keys[blob])) then return UNREADABLE end
    if action == STAGED and call('EXISTS', keys[stage]) == 0 then return STAGE_GONE end
  end
  -- A lone change to an index doubles as the check of its type.
  local single_step = (old == 0 or new == 0) and old_counter + new_counter == 0
  if not (single_step or (can_move(old, old_counter) and can_move(new, new_counter)))
    or (old ~= 0 and not move(old, old_counter, old_member))
    or (new ~= 0 and not move(new, new_counter, new_member, score)) then
    return UNREADABLE
  end
  if slot and packed.put(slot) then
    written[key] = false
    call('DEL', key)
  else
    local row = revision .. written_at .. value
    written[key] = row
    set(key, row, ttl)
    if was_packed then packed.remove(i) end
  end
  if blob then write_blob(action, keys[blob], keys[stage], bytes, ttl) end
  return DONE
end

local function remove_entry(at)
  local index, counter, member = decode('>HHHc0', calls, at)
  if not can_move(index, counter) then return UNREADABLE end
  return move(index, counter, member) == 1 and DONE or NO_ENTRY
end

local at = first_call
for i = 1, count do
  local opcode, expected, size, body = decode('>BBc0I4', calls, at)
  local key = keys[i]
  local row, entry, refusal = written[key]
  if row == nil then row = replies[i] end
  at = body + size
  if row then
    refusal = #row < HEADER and UNREADABLE
  elseif hidden and call('EXISTS', key) == 1 then
    refusal = UNREADABLE
  elseif packed then
    entry, refusal = packed.find(i)
    row = entry
  end
  if refusal then
    replies[i] = refusal
  elseif opcode == READ or expected ~= (row and sub(row, 1, 8) or '') then
    replies[i] = entry and { entry } or row or ABSENT
  elseif opcode == REMOVE_ENTRY then
    replies[i] = remove_entry(body)
  elseif full and opcode ~= SWAP_WHEN_FULL then
    replies[i] = FULL
  else
    replies[i] = swap(i, key, body, entry)
  end
end

replies[count + 1] = now
replies[count + 2] = packed and packed.sizes() or nil
return replies
