// The gradients of softmax(scale q kT) v for each of H heads. An instance owns a tile of keys and values, goes through
// the queries, and adds its share of dq. `lse` is each query's log of the sum of exp(scale q kT), from the forward pass.
!In = !tile.in<[H, S, D], !tile.var<T>>
!Stats = !tile.in<[H, S], f32>
!Out = !tile.out<[H, S, D], !tile.var<T>>
!Shared = !tile.acc<[H, S, D], f32>
!Mine = !tile.part<[1, BN, D], !tile.var<T>>
!Queries = tensor<1x1x!tile.var<T>, #tile.dims<[BM, D]>>
!QueriesT = tensor<1x1x!tile.var<T>, #tile.dims<[D, BM]>>
!QuerySums = tensor<1x1xf32, #tile.dims<[BM, D]>>
!Keys = tensor<1x1x!tile.var<T>, #tile.dims<[BN, D]>>
!KeySums = tensor<1x1xf32, #tile.dims<[BN, D]>>
// Scores have a row for each key, so that the first factors of dk and dv stay in registers.
!Scores = tensor<1x1xf32, #tile.dims<[BN, BM]>>
!Weights = tensor<1x1x!tile.var<T>, #tile.dims<[BN, BM]>>
!WeightsT = tensor<1x1x!tile.var<T>, #tile.dims<[BM, BN]>>
!Positions = tensor<1x1xi32, #tile.dims<[BN, BM]>>
!Flags = tensor<1x1xi1, #tile.dims<[BN, BM]>>
!Row = tensor<1xf32, #tile.dims<[BM]>>

// delta = the sum of out * dout along each row. It also clears dq.
tile.kernel @attention_delta<T: type, D, BM = 64>(%out: !In, %dout: !In, %delta: !tile.out<[H, S], f32>,
    %dq: !tile.out<[H, S, D], f32>) grid [H, S] by [1, BM] attributes {fastmath} {
  %c0 = arith.constant 0 : index
  %zeros = arith.constant dense<0.0> : !QuerySums
  %h = tile.id 0
  %i = tile.id 1
  %o = tile.load %out[%h, %i, %c0] : !In -> !Queries
  %do = tile.load %dout[%h, %i, %c0] : !In -> !Queries
  %wide_o = tile.convert %o : !Queries -> !QuerySums
  %wide_do = tile.convert %do : !Queries -> !QuerySums
  %products = arith.mulf %wide_o, %wide_do : !QuerySums
  %sums = tile.reduce add %products dim 1 : !QuerySums -> !Row
  %my_delta = tile.partition %delta[%h, %i] : !tile.out<[H, S], f32> -> !tile.part<[1, BM], f32>
  tile.store %sums, %my_delta : !Row, !tile.part<[1, BM], f32>
  %my_dq = tile.partition %dq[%h, %i, %c0] : !tile.out<[H, S, D], f32> -> !tile.part<[1, BM, D], f32>
  tile.store %zeros, %my_dq : !QuerySums, !tile.part<[1, BM, D], f32>
}

tile.func @positions<BM, BN>(%start: index, %along: !Positions) -> !Positions {
  %narrow = arith.index_cast %start : index to i32
  %starts = tile.broadcast %narrow : i32 -> !Positions
  %positions = arith.addi %starts, %along : !Positions
  tile.return %positions : !Positions
}

// With CAUSAL = 1, each query saw itself and the keys before it. Heads of over 64 halve BM, and of over 128 BN too.
tile.kernel @attention_backward<T: type, D, CAUSAL = 0, BM = 64 * (2 ceildiv (D ceildiv 64)),
    BN = 64 * (2 ceildiv (D ceildiv 128))>(%q: !In, %k: !In, %v: !In, %dout: !In, %lse: !Stats, %delta: !Stats,
    %scale: f32, %dq: !Shared, %dk: !Out, %dv: !Out)
    grid [H, S] by [1, BN] where [S <= 1073741824] attributes {fastmath} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bm = tile.param BM : index
  %bn = tile.param BN : index
  %causal = tile.param CAUSAL : index
  %log2e = arith.constant 1.44269504 : f32
  %no_scores = arith.constant dense<0.0> : !Scores
  %no_key_sums = arith.constant dense<0.0> : !KeySums
  %no_query_sums = arith.constant dense<0.0> : !QuerySums
  %rate = arith.mulf %scale, %log2e : f32
  %rates = tile.broadcast %rate : f32 -> !Scores
  %row_log2e = tile.broadcast %log2e : f32 -> !Row
  %query_scales = tile.broadcast %scale : f32 -> !QuerySums
  %key_scales = tile.broadcast %scale : f32 -> !KeySums
  %nowhere = arith.constant dense<0> : !Positions
  %down = tile.iota 0 : !Positions
  %across = tile.iota 1 : !Positions
  %h = tile.id 0
  %j = tile.id 1
  %first_key = arith.muli %j, %bn : index
  %key_places = tile.call @positions(%first_key, %down) : (index, !Positions) -> !Positions
  %is_causal = arith.cmpi sgt, %causal, %c0 : index
  %first_query = arith.muli %first_key, %causal : index
  %from = arith.divui %first_query, %bm : index
  %length = tile.dim %q, 1 : !In
  %steps = arith.ceildivui %length, %bm : index
  %end = arith.subi %length, %c1 : index
  %last_key = tile.call @positions(%end, %nowhere) : (index, !Positions) -> !Positions
  %keys = tile.load %k[%h, %j, %c0] : !In -> !Keys
  %values = tile.load %v[%h, %j, %c0] : !In -> !Keys
  %r:2 = scf.for %i = %from to %steps step %c1 iter_args(%key_sums = %no_key_sums, %value_sums = %no_key_sums)
      -> (!KeySums, !KeySums) {
    %queries = tile.load %q[%h, %i, %c0] : !In -> !Queries
    %do = tile.load %dout[%h, %i, %c0] : !In -> !Queries
    %row_lse = tile.load %lse[%h, %i] : !Stats -> !Row
    %row_delta = tile.load %delta[%h, %i] : !Stats -> !Row
    %queries_t = tile.transpose %queries [1, 0] : !Queries -> !QueriesT
    %do_t = tile.transpose %do [1, 0] : !Queries -> !QueriesT
    %dots = tile.matmul %keys, %queries_t, %no_scores : !Keys, !QueriesT -> !Scores
    %dp = tile.matmul %values, %do_t, %no_scores : !Keys, !QueriesT -> !Scores

    %row_top = arith.mulf %row_lse, %row_log2e : !Row
    %tops = tile.broadcast %row_top : !Row -> !Scores
    %scaled = arith.mulf %dots, %rates : !Scores
    %shifted = arith.subf %scaled, %tops : !Scores
    %unmasked = math.exp2 %shifted : !Scores
    %start = arith.muli %i, %bm : index
    %query_places = tile.call @positions(%start, %across) : (index, !Positions) -> !Positions
    %last_seen = arith.select %is_causal, %query_places, %last_key : !Positions
    %seen = arith.cmpi sle, %key_places, %last_seen : !Positions
    %p = arith.select %seen, %unmasked, %no_scores : !Flags, !Scores
    %deltas = tile.broadcast %row_delta : !Row -> !Scores
    %centred = arith.subf %dp, %deltas : !Scores
    %ds = arith.mulf %p, %centred : !Scores

    %weights = tile.convert %p : !Scores -> !Weights
    %slopes = tile.convert %ds : !Scores -> !Weights
    %new_value_sums = tile.matmul %weights, %do, %value_sums : !Weights, !Queries -> !KeySums
    %slopes_t = tile.transpose %slopes [1, 0] : !Weights -> !WeightsT
    %share = tile.matmul %slopes_t, %keys, %no_query_sums : !WeightsT, !Keys -> !QuerySums
    %new_key_sums = tile.matmul %slopes, %queries, %key_sums : !Weights, !Queries -> !KeySums
    %scaled_share = arith.mulf %share, %query_scales : !QuerySums
    tile.accumulate add %scaled_share, %dq[%h, %i, %c0] : !QuerySums, !Shared
    scf.yield %new_key_sums, %new_value_sums : !KeySums, !KeySums
  }
  %scaled_keys = arith.mulf %r#0, %key_scales : !KeySums
  %key_result = tile.convert %scaled_keys : !KeySums -> !Keys
  %value_result = tile.convert %r#1 : !KeySums -> !Keys
  %my_dk = tile.partition %dk[%h, %j, %c0] : !Out -> !Mine
  %my_dv = tile.partition %dv[%h, %j, %c0] : !Out -> !Mine
  tile.store %key_result, %my_dk : !Keys, !Mine
  tile.store %value_result, %my_dv : !Keys, !Mine
}
