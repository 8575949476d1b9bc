-- The packed rows of one run of rows.lua. packed/mod.rs describes the layout.
--
-- ARGV[2]      for each call, the position of its directory among the keys, or 0 if it has none
-- ARGV[2 + i]  the place of call i, if its replica knows of the directory or wants to pack the row
-- luacheck: read globals redis struct KEYS ARGV full, ignore open_packed

local function open_packed(now)
  local UNREADABLE, MISPLACED, DENIED = 3, 6, 7
  local SUMMARY = '#' -- the field with a bucket's first and last expiry
  -- Counts of fields. Redis keeps a hash of up to 128 in one allocation.
  local MOST, SPLIT_ABOVE, MERGED_MOST, MERGE_BELOW = 128, 96, 64, 24
  local NEVER, SHAPE = 2 ^ 47, 2 ^ 44 -- an entry's shape is in the bits above its time
  local TTL_UNITS = { [0] = 1, 50, 1000, 60000, 3600000, 86400000 }

  local call, try, decode, encode, keys = redis.call, redis.pcall, struct.unpack, struct.pack, KEYS

  local function failed(reply) return type(reply) == 'table' and reply.err end

  local function expiry_of(entry)
    if #entry < 8 then return NEVER end
    local shape_and_time, ttl = decode('>I6H', entry)
    local unit = TTL_UNITS[math.floor(ttl / 8192)]
    return unit and shape_and_time % SHAPE + ttl % 8192 * unit or NEVER
  end

  local function expire_at(key, time)
    if time >= NEVER then call('PERSIST', key) else call('PEXPIRE', key, time - now) end
  end

  local function bucket_of(hash, size)
    local span = 1
    while span < size do span = span * 2 end
    return hash % span < math.max(size, 1) and hash % span or hash % (span / 2)
  end

  local directories = {}

  -- Reads a directory once. Its size is nil if the key holds something else.
  local function directory_at(position, first_call)
    local directory = directories[position]
    if directory then return directory end
    directory = { key = keys[position], first_call = first_call }
    directories[position] = directory
    local stored = try('GET', directory.key)
    if not stored then
      directory.size, directory.last = 0, 0
    elseif not failed(stored) and #stored == 10 then
      directory.size, directory.last = decode('>I4I6', stored)
    end
    return directory
  end

  local function save(directory)
    call('SET', directory.key, encode('>I4I6', directory.size, directory.last))
    expire_at(directory.key, directory.last + 1000)
  end

  -- Deletes a bucket's expired entries. Returns the others as field, entry, field, entry, or nil if
  -- the key holds something else.
  local function purge(bucket)
    local all, live, dead = try('HGETALL', bucket), {}, {}
    if all.err or #all > 4 * MOST then return end
    local first, last = NEVER, 0
    for at = 1, #all, 2 do
      local field, entry = all[at], all[at + 1]
      if field ~= SUMMARY then
        local expiry = expiry_of(entry)
        if expiry > now then
          live[#live + 1], live[#live + 2] = field, entry
          first, last = math.min(first, expiry), math.max(last, expiry)
        else
          dead[#dead + 1] = field
        end
      end
    end
    if #live == 0 then
      call('DEL', bucket)
    elseif #dead > 0 then
      call('HDEL', bucket, unpack(dead))
      call('HSET', bucket, SUMMARY, encode('>I6I6', first, last))
    end
    return live
  end

  -- Returns a bucket's first and last expiry, or nil if the key holds something else.
  local function summary_of(bucket)
    local summary = try('HGET', bucket, SUMMARY)
    if not summary then return NEVER, 0 end
    if not failed(summary) and #summary == 12 then return decode('>I6I6', summary) end
  end

  local function insert(bucket, first, last, entries)
    if #entries == 0 then return end
    for at = 2, #entries, 2 do
      local expiry = expiry_of(entries[at])
      first, last = math.min(first, expiry), math.max(last, expiry)
    end
    call('HSET', bucket, SUMMARY, encode('>I6I6', first, last), unpack(entries))
    expire_at(bucket, last)
  end

  -- Both resizes copy, then change the size, then delete, since Kvrocks may crash between writes.
  local function split(directory, parent, child)
    local live, fields, entries = purge(parent), {}, {}
    if not live then return end
    for at = 1, #live, 2 do
      local hash = tonumber(redis.sha1hex(live[at]):sub(1, 8), 16)
      if bucket_of(hash, directory.size + 1) == directory.size then
        fields[#fields + 1] = live[at]
        entries[#entries + 1], entries[#entries + 2] = live[at], live[at + 1]
      end
    end
    call('DEL', child)
    insert(child, NEVER, 0, entries)
    directory.size = directory.size + 1
    save(directory)
    if #fields > 0 then call('HDEL', parent, unpack(fields)) end
  end

  local function merge(directory, parent, child)
    local staying, moving = purge(parent), purge(child)
    local first, last = summary_of(parent)
    if not (staying and moving and first) or #staying + #moving > 2 * MERGED_MOST then return end
    insert(parent, first, last, moving)
    directory.size = directory.size - 1
    save(directory)
    call('DEL', child)
  end

  local packed = {}

  -- Returns where the row of call i belongs, or nil and perhaps a code that refuses the call.
  local function locate(i)
    local position, place = decode('>H', ARGV[2], 2 * i - 1), ARGV[2 + i] or ''
    if position == 0 then return end
    local directory = directory_at(position, i)
    if not directory.size then return nil, UNREADABLE end
    if place == '' then return nil, directory.size > 0 and MISPLACED end
    local size, hash, bucket, field, rest = decode('>I4I4HBc0', place)
    if bucket_of(hash, size) ~= bucket_of(hash, directory.size) then return nil, MISPLACED end
    return { directory = directory, size = size, bucket = keys[bucket], field = field, place = place,
      rest = rest }
  end

  -- Returns the entry of call i, or nil and perhaps a code that refuses the call.
  function packed.find(i)
    local slot, refusal = locate(i)
    if not slot or slot.directory.size == 0 then return nil, refusal end
    local entry = try('HGET', slot.bucket, slot.field)
    if failed(entry) then return nil, entry.err:find('WRONGTYPE', 1, true) and UNREADABLE or DENIED end
    if entry and expiry_of(entry) > now then return entry end
    -- A full server takes no new events, so nothing else would ever make room in this bucket.
    if full and (summary_of(slot.bucket) or NEVER) <= now then purge(slot.bucket) end
  end

  function packed.remove(i)
    local slot = locate(i)
    call('HDEL', slot.bucket, slot.field)
  end

  -- Returns the slot for `put` if call i asks for that, or nil and perhaps a code that refuses it.
  function packed.slot_to_fill(i)
    if (ARGV[2 + i] or '') == '' then return end
    local slot, refusal = locate(i)
    if slot and slot.rest <= #slot.place then return slot end
    return nil, refusal == MISPLACED and refusal
  end

  -- Returns false if the bucket cannot take the row, which must then have a key of its own.
  function packed.put(slot)
    local directory, bucket = slot.directory, slot.bucket
    local shape, ttl, body, time, split_parent, split_child, merge_parent, merge_child =
      decode('>BHBc0I6HHHH', slot.place, slot.rest)
    local entry = encode('>I6H', shape * SHAPE + now, ttl) .. body
    if shape ~= 0 then
      local age, width = now - time, 1
      while math.abs(age) >= 256 ^ width / 2 do width = width + 1 end
      entry = entry .. encode('>i' .. width, age)
    end
    local expiry = expiry_of(entry)
    -- Entries are purged, and the directory's life extended, only this often.
    local slack = expiry < NEVER and math.floor((expiry - now) / 16) or 0

    local first, last = summary_of(bucket)
    if first and first + slack <= now and purge(bucket) then first, last = summary_of(bucket) end
    if not first then return false end
    local fields = call('HLEN', bucket)
    local is_size_known = slot.size == directory.size
    if fields < MOST then
      if expiry > directory.last then
        directory.size, directory.last = math.max(directory.size, 1), expiry + slack
        save(directory)
      end
      insert(bucket, first, last, { slot.field, entry })
    end
    if is_size_known and slot.size > 0 and fields > SPLIT_ABOVE then
      split(directory, keys[split_parent], keys[split_child])
    elseif is_size_known and slot.size > 1 and fields < MERGE_BELOW then
      merge(directory, keys[merge_parent], keys[merge_child])
    end
    return fields < MOST
  end

  -- Returns, for each directory that was read, a call that uses it and its size.
  function packed.sizes()
    local sizes = {}
    for _, directory in pairs(directories) do
      if directory.size then sizes[#sizes + 1] = { directory.first_call - 1, directory.size } end
    end
    return sizes
  end

  return packed
end
