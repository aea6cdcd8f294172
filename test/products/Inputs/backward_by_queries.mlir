// The backward pass of examples/attention_backward.mlir as the textbook has it: scores have a row for each query, and
// each product stands where its result is first needed. With DQ = 0 it leaves dq to another kernel.
!In = !tile.in<[H, S, D], !tile.var<T>>
!Stats = !tile.in<[H, S], f32>
!Out = !tile.out<[H, S, D], !tile.var<T>>
!Shared = !tile.acc<[H, S, D], f32>
!Mine = !tile.part<[1, BN, D], !tile.var<T>>
!Queries = tensor<1x1x!tile.var<T>, #tile.dims<[BM, D]>>
!KeysT = tensor<1x1x!tile.var<T>, #tile.dims<[D, BN]>>
!QuerySums = tensor<1x1xf32, #tile.dims<[BM, D]>>
!Keys = tensor<1x1x!tile.var<T>, #tile.dims<[BN, D]>>
!KeySums = tensor<1x1xf32, #tile.dims<[BN, D]>>
!Scores = tensor<1x1xf32, #tile.dims<[BM, BN]>>
!Weights = tensor<1x1x!tile.var<T>, #tile.dims<[BM, BN]>>
!WeightsT = tensor<1x1x!tile.var<T>, #tile.dims<[BN, BM]>>
!Positions = tensor<1x1xi32, #tile.dims<[BM, BN]>>
!Flags = tensor<1x1xi1, #tile.dims<[BM, BN]>>
!Row = tensor<1xf32, #tile.dims<[BM]>>
!Column = tensor<1x1xf32, #tile.dims<[BM, 1]>>

tile.kernel @attention_backward<T: type, D, CAUSAL = 0, DQ = 1, BM = 8192 floordiv D, BN = 128>(%q: !In, %k: !In,
    %v: !In, %dout: !In, %lse: !Stats, %delta: !Stats, %scale: f32, %dq: !Shared, %dk: !Out, %dv: !Out)
    grid [H, S] by [1, BN] where [S <= 1073741824] attributes {fastmath} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bm = tile.param BM : index
  %bn = tile.param BN : index
  %causal = tile.param CAUSAL : index
  %with_dq = tile.param DQ : index
  %wants_dq = arith.cmpi sgt, %with_dq, %c0 : index
  %is_causal = arith.cmpi sgt, %causal, %c0 : index
  %no_scores = arith.constant dense<0.0> : !Scores
  %hidden = arith.constant dense<0xFF800000> : !Scores
  %no_key_sums = arith.constant dense<0.0> : !KeySums
  %no_query_sums = arith.constant dense<0.0> : !QuerySums
  %scales = tile.broadcast %scale : f32 -> !Scores
  %down = tile.iota 0 : !Positions
  %across = tile.iota 1 : !Positions
  %h = tile.id 0
  %j = tile.id 1
  %first_key = arith.muli %j, %bn : index
  %first_key32 = arith.index_cast %first_key : index to i32
  %first_keys = tile.broadcast %first_key32 : i32 -> !Positions
  %key_places = arith.addi %first_keys, %across : !Positions
  %first_query = arith.muli %first_key, %causal : index
  %from = arith.divui %first_query, %bm : index
  %length = tile.dim %q, 1 : !In
  %length32 = arith.index_cast %length : index to i32
  %lengths = tile.broadcast %length32 : i32 -> !Positions
  %exists = arith.cmpi slt, %key_places, %lengths : !Positions
  %steps = arith.ceildivui %length, %bm : index
  %keys = tile.load %k[%h, %j, %c0] : !In -> !Keys
  %values = tile.load %v[%h, %j, %c0] : !In -> !Keys
  %r:2 = scf.for %i = %from to %steps step %c1 iter_args(%key_sums = %no_key_sums, %value_sums = %no_key_sums)
      -> (!KeySums, !KeySums) {
    %queries = tile.load %q[%h, %i, %c0] : !In -> !Queries
    %keys_t = tile.transpose %keys [1, 0] : !Keys -> !KeysT
    %dots = tile.matmul %queries, %keys_t, %no_scores : !Queries, !KeysT -> !Scores
    %scaled = arith.mulf %dots, %scales : !Scores
    %start = arith.muli %i, %bm : index
    %start32 = arith.index_cast %start : index to i32
    %starts = tile.broadcast %start32 : i32 -> !Positions
    %query_places = arith.addi %starts, %down : !Positions
    %is_earlier = arith.cmpi sle, %key_places, %query_places : !Positions
    %seen = arith.select %is_causal, %is_earlier, %exists : !Flags
    %scores = arith.select %seen, %scaled, %hidden : !Flags, !Scores
    %row_lse = tile.load %lse[%h, %i] : !Stats -> !Row
    %column_lse = tile.reshape %row_lse : !Row -> !Column
    %tops = tile.broadcast %column_lse : !Column -> !Scores
    %shifted = arith.subf %scores, %tops : !Scores
    %p = math.exp %shifted : !Scores

    %do = tile.load %dout[%h, %i, %c0] : !In -> !Queries
    %weights = tile.convert %p : !Scores -> !Weights
    %weights_t = tile.transpose %weights [1, 0] : !Weights -> !WeightsT
    %new_value_sums = tile.matmul %weights_t, %do, %value_sums : !WeightsT, !Queries -> !KeySums

    %values_t = tile.transpose %values [1, 0] : !Keys -> !KeysT
    %dp = tile.matmul %do, %values_t, %no_scores : !Queries, !KeysT -> !Scores
    %row_delta = tile.load %delta[%h, %i] : !Stats -> !Row
    %column_delta = tile.reshape %row_delta : !Row -> !Column
    %deltas = tile.broadcast %column_delta : !Column -> !Scores
    %centred = arith.subf %dp, %deltas : !Scores
    %unscaled = arith.mulf %p, %centred : !Scores
    %ds = arith.mulf %unscaled, %scales : !Scores
    %slopes = tile.convert %ds : !Scores -> !Weights
    scf.if %wants_dq {
      %share = tile.matmul %slopes, %keys, %no_query_sums : !Weights, !Keys -> !QuerySums
      tile.accumulate add %share, %dq[%h, %i, %c0] : !QuerySums, !Shared
    }
    %slopes_t = tile.transpose %slopes [1, 0] : !Weights -> !WeightsT
    %new_key_sums = tile.matmul %slopes_t, %queries, %key_sums : !WeightsT, !Queries -> !KeySums
    scf.yield %new_key_sums, %new_value_sums : !KeySums, !KeySums
  }
  %key_result = tile.convert %r#0 : !KeySums -> !Keys
  %value_result = tile.convert %r#1 : !KeySums -> !Keys
  %my_dk = tile.partition %dk[%h, %j, %c0] : !Out -> !Mine
  %my_dv = tile.partition %dv[%h, %j, %c0] : !Out -> !Mine
  tile.store %key_result, %my_dk : !Keys, !Mine
  tile.store %value_result, %my_dv : !Keys, !Mine
}
