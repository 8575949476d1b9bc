-- Runs a batch of calls on cells, in order. wire.rs writes the arguments and reads the reply.
--
-- KEYS     each call's cell, then the other keys, which calls name by position (0 for none)
-- ARGV[1]  the calls, packed
-- ARGV[2]  present if Redis is full
-- Reply    for each call the cell that it found or a code from below; then the time
--
-- A script that fails keeps its earlier writes, so each call checks all before it changes any.
-- luacheck: read globals redis struct KEYS ARGV

local READ, UNLIST, ESSENTIAL_SWAP = 0, 1, 3
local NO_BLOB, KEEP, PUT, DROP, STAGED = 0, 1, 2, 3, 4
local ABSENT, DONE, NOT_LISTED, UNREADABLE, FULL, STAGE_GONE = 0, 1, 2, 3, 4, 5
local HEADER = 14 -- a cell's revision and stamp

local call, decode, sub, keys = redis.call, struct.unpack, string.sub, KEYS
local packed, full = ARGV[1], ARGV[2]
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local stamp

-- The reply, or nil if the key is of another type.
local function try(...)
  local reply = redis.pcall(...)
  if type(reply) ~= 'table' then return reply end
  if sub(reply.err, 1, 9) ~= 'WRONGTYPE' then error(reply) end
end

-- The lists known to be sorted sets, and for some the changes that wait: member to score, or to ''.
local sound, waiting = {}, {}

local function change(list, member, score)
  if score == '' then return try('ZREM', keys[list], member) end
  return try('ZADD', keys[list], score, member)
end

local function flush()
  for list, changes in pairs(waiting) do
    local add, remove = {}, {}
    for member, score in pairs(changes) do
      if score == '' then
        remove[#remove + 1] = member
      else
        add[#add + 1] = score
        add[#add + 1] = member
      end
    end
    if add[1] then call('ZADD', keys[list], unpack(add)) end
    if remove[1] then call('ZREM', keys[list], unpack(remove)) end
    waiting[list] = nil
  end
end

local function can_move(list, counter)
  if list == 0 then return true end
  sound[list] = sound[list] or try('ZCARD', keys[list])
  if not sound[list] or counter == 0 then return sound[list] end
  local total = try('GET', keys[counter])
  return total == false or (total and #total < 19 and total:find('^%-?[1-9]%d*$'))
end

-- Changes an entry at once. Returns how many came or went, or nil for a list of another type.
local function move_now(list, counter, member, score)
  local moved = change(list, member, score)
  if moved == 1 and counter ~= 0 then
    local weight = decode('>I4', member, #member - 3)
    if call(score == '' and 'DECRBY' or 'INCRBY', keys[counter], weight) == 0 then
      call('DEL', keys[counter])
    end
  end
  sound[list] = moved
  return moved
end

-- A list's first change doubles as the check of its type. Later weightless ones share a command.
local function move(list, counter, member, score)
  if list == 0 then return true end
  if counter ~= 0 or not sound[list] then return move_now(list, counter, member, score) end
  local changes = waiting[list] or {}
  changes[member] = score
  waiting[list] = changes
  return true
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

-- Returns a code and, if it wrote, the new cell.
local function swap(key, at)
  local revision, value, ttl, old, old_counter, old_member, new, new_counter, new_member, score,
    action, rest = decode('>c8I4c0Bc0HHHc0HHHc0Bc0B', packed, at)
  local blob, stage, bytes
  if action ~= NO_BLOB then
    blob, stage, bytes = decode('>HHI4c0', packed, rest)
    if not try('STRLEN', keys[blob]) then return UNREADABLE end
    if action == STAGED and call('EXISTS', keys[stage]) == 0 then return STAGE_GONE end
  end
  local single_step = (old == 0 or new == 0) and old_counter + new_counter == 0
  if not (single_step or (can_move(old, old_counter) and can_move(new, new_counter)))
    or not move(old, old_counter, old_member, '')
    or not move(new, new_counter, new_member, score) then
    return UNREADABLE
  end
  stamp = stamp or struct.pack('>I6', now)
  local cell = revision .. stamp .. value
  set(key, cell, ttl)
  if blob then write_blob(action, keys[blob], keys[stage], bytes, ttl) end
  return DONE, cell
end

local function unlist(at)
  local list, counter, member = decode('>HHHc0', packed, at)
  if not can_move(list, counter) then return UNREADABLE end
  flush()
  return move_now(list, counter, member, '') == 1 and DONE or NOT_LISTED
end

-- MGET takes a key of another type for a missing one. One EXISTS shows if there is any such.
local function any_hidden(cells)
  local missing = {}
  for i = 1, #cells do
    if not cells[i] then missing[#missing + 1] = keys[i] end
  end
  return missing[1] and call('EXISTS', unpack(missing)) > 0
end

local count, at = decode('>H', packed)
local replies = call('MGET', unpack(keys, 1, count))
local hidden, written = any_hidden(replies), {}

for i = 1, count do
  local kind, expect, size, body = decode('>BBc0I4', packed, at)
  local key = keys[i]
  local cell = written[key] or replies[i]
  at = body + size
  if (cell and #cell < HEADER) or (not cell and hidden and call('EXISTS', key) == 1) then
    replies[i] = UNREADABLE
  elseif kind == READ or expect ~= (cell and sub(cell, 1, 8) or '') then
    replies[i] = cell or ABSENT
  elseif kind == UNLIST then
    replies[i] = unlist(body)
  elseif full and kind ~= ESSENTIAL_SWAP then
    replies[i] = FULL
  else
    local code, new = swap(key, body)
    replies[i], written[key] = code, new or written[key]
  end
end

flush()
replies[count + 1] = now
return replies
