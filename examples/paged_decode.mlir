// One step of decoding from a paged cache. Each of B sequences has one query for each of R heads in each of G groups,
// and token t of sequence b lies in slot t mod PAGE of page pages[b, t / PAGE]. The tokens are divided among SPLITS
// instances, so that a single long sequence fills the GPU too, and merge_splits joins their results.
!Queries = !tile.in<[B, G, R, D], !tile.var<T>>
!Cache = !tile.in<[P, PAGE, G, D], !tile.var<T>>
!Pages = !tile.in<[B, MOST], i32>
!Means = !tile.out<[B, G, SPLITS, R, D], !tile.var<U>>
!MyMeans = !tile.part<[1, 1, 1, R, D], !tile.var<U>>
!Mean = tensor<1x1x!tile.var<U>, #tile.dims<[R, D]>>
!Logs = !tile.out<[B, G, SPLITS, R], f32>
!Heads = tensor<1x1x!tile.var<T>, #tile.dims<[R, D]>>
!Keys = tensor<1x1x!tile.var<T>, #tile.dims<[BN, D]>>
!KeysT = tensor<1x1x!tile.var<T>, #tile.dims<[D, BN]>>
!Places = tensor<1x1xi32, #tile.dims<[BN, D]>>
!Tokens = tensor<1x1xi32, #tile.dims<[BN, 1]>>
!Scores = tensor<1x1xf32, #tile.dims<[R, BN]>>
!Weights = tensor<1x1x!tile.var<T>, #tile.dims<[R, BN]>>
!Positions = tensor<1x1xi32, #tile.dims<[R, BN]>>
!Sums = tensor<1x1xf32, #tile.dims<[R, D]>>
!Column = tensor<1x1xf32, #tile.dims<[R, 1]>>
!PerHead = tensor<1xf32, #tile.dims<[R]>>

// `means` gets the attention over each split's tokens, and `logs` the log2 of its weight. The scale is positive.
// With one split, `means` is the result, and may have the type of `q`.
tile.kernel @paged_decode<T: type, R, D, PAGE, BN = 64, U: type = f32>(%q: !Queries, %k: !Cache, %v: !Cache, %pages: !Pages,
    %lengths: !tile.in<[B], i32>, %scale: f32, %means: !Means, %logs: !Logs) grid [B, G, SPLITS] attributes {fastmath} {
  %c0 = arith.constant 0 : index
  %bn = tile.param BN : i32
  %page_size = tile.param PAGE : !Tokens
  %no_page = arith.constant dense<-1> : !Tokens
  %log2e = arith.constant 1.44269504 : f32
  %no_scores = arith.constant dense<0.0> : !Scores
  %hidden = arith.constant dense<0xFF800000> : !Scores
  %no_sums = arith.constant dense<0.0> : !Sums
  %no_top = arith.constant dense<0xFF800000> : !Column
  %no_total = arith.constant dense<0.0> : !Column
  %least_total = arith.constant dense<1.0> : !Column
  %rate = arith.mulf %scale, %log2e : f32
  %rates = tile.broadcast %rate : f32 -> !Scores
  %down = tile.iota 0 : !Tokens
  %across = tile.iota 1 : !Positions
  %depths = tile.iota 1 : !Places
  %b = tile.id 0
  %g = tile.id 1
  %split = tile.id 2
  %b32 = arith.index_cast %b : index to i32
  %g32 = arith.index_cast %g : index to i32
  %sequence = tile.broadcast %b32 : i32 -> !Tokens
  %group = tile.broadcast %g32 : i32 -> !Places

  %length = tile.load %lengths[%b] : !tile.in<[B], i32> -> i32
  %splits = tile.dim %logs, 2 : !Logs
  %splits32 = arith.index_cast %splits : index to i32
  %split32 = arith.index_cast %split : index to i32
  %tiles = arith.ceildivsi %length, %bn : i32
  %my_tiles = arith.ceildivsi %tiles, %splits32 : i32
  %share = arith.muli %my_tiles, %bn : i32
  %first = arith.muli %split32, %share : i32
  %next = arith.addi %first, %share : i32
  %end = arith.minsi %next, %length : i32
  %token_ends = tile.broadcast %end : i32 -> !Tokens
  %ends = tile.broadcast %end : i32 -> !Positions
  %queries = tile.load %q[%b, %g, %c0, %c0] : !Queries -> !Heads
  %r:3 = scf.for %start = %first to %end step %bn
      iter_args(%sums = %no_sums, %top = %no_top, %total = %no_total) -> (!Sums, !Column, !Column) : i32 {
    // The slots past the end may hold NaN, so they are not read.
    %token_starts = tile.broadcast %start : i32 -> !Tokens
    %tokens = arith.addi %token_starts, %down : !Tokens
    %entries = arith.divui %tokens, %page_size : !Tokens
    %slot = arith.remui %tokens, %page_size : !Tokens
    %listed = tile.gather %pages[%sequence, %entries] : !Pages, !Tokens -> !Tokens
    %exists = arith.cmpi slt, %tokens, %token_ends : !Tokens
    %page = arith.select %exists, %listed, %no_page : tensor<1x1xi1, #tile.dims<[BN, 1]>>, !Tokens
    %page_of = tile.broadcast %page : !Tokens -> !Places
    %slot_of = tile.broadcast %slot : !Tokens -> !Places
    %keys = tile.gather %k[%page_of, %slot_of, %group, %depths] : !Cache, !Places -> !Keys
    %values = tile.gather %v[%page_of, %slot_of, %group, %depths] : !Cache, !Places -> !Keys

    %keys_t = tile.transpose %keys [1, 0] : !Keys -> !KeysT
    %dots = tile.matmul %queries, %keys_t, %no_scores : !Heads, !KeysT -> !Scores
    %scaled = arith.mulf %dots, %rates : !Scores
    %starts = tile.broadcast %start : i32 -> !Positions
    %positions = arith.addi %starts, %across : !Positions
    %seen = arith.cmpi slt, %positions, %ends : !Positions
    %scores = arith.select %seen, %scaled, %hidden : tensor<1x1xi1, #tile.dims<[R, BN]>>, !Scores
    %row_top = tile.reduce max %scores dim 1 : !Scores -> !Column
    %new_top = arith.maximumf %top, %row_top : !Column
    %tops = tile.broadcast %new_top : !Column -> !Scores
    %shifted = arith.subf %scores, %tops : !Scores
    %p = math.exp2 %shifted : !Scores
    %drop = arith.subf %top, %new_top : !Column
    %fade = math.exp2 %drop : !Column
    %row_total = tile.reduce add %p dim 1 : !Scores -> !Column
    %new_total = math.fma %total, %fade, %row_total : !Column
    %fades = tile.broadcast %fade : !Column -> !Sums
    %faded = arith.mulf %sums, %fades : !Sums
    %weights = tile.convert %p : !Scores -> !Weights
    %new_sums = tile.matmul %weights, %values, %faded : !Weights, !Keys -> !Sums
    scf.yield %new_sums, %new_top, %new_total : !Sums, !Column, !Column
  }
  // A split with no token has a total of 0, and any other one of at least 1.
  %total = arith.maximumf %r#2, %least_total : !Column
  %totals = tile.broadcast %total : !Column -> !Sums
  %mean = arith.divf %r#0, %totals : !Sums
  %log_total = math.log2 %total : !Column
  %log = arith.addf %r#1, %log_total : !Column
  %flat = tile.reshape %log : !Column -> !PerHead
  %my_means = tile.partition %means[%b, %g, %split, %c0, %c0] : !Means -> !MyMeans
  %my_logs = tile.partition %logs[%b, %g, %split, %c0] : !Logs -> !tile.part<[1, 1, 1, R], f32>
  %stored = tile.convert %mean : !Sums -> !Mean
  tile.store %stored, %my_means : !Mean, !MyMeans
  tile.store %flat, %my_logs : !PerHead, !tile.part<[1, 1, 1, R], f32>
}

!AllMeans = !tile.in<[B, G, SPLITS, R, D], f32>
!AllLogs = !tile.in<[B, G, SPLITS, R], f32>
!Result = !tile.out<[B, G, R, D], !tile.var<T>>
!Stack = tensor<1x1x1xf32, #tile.dims<[SPLITS, 1, D]>>
!Shares = tensor<1x1xf32, #tile.dims<[SPLITS, 1]>>
!Row = tensor<1x1xf32, #tile.dims<[1, D]>>

// Every sequence has a token.
tile.kernel @merge_splits<T: type, SPLITS, D>(%means: !AllMeans, %logs: !AllLogs, %out: !Result) grid [B, G, R]
    attributes {fastmath, dependent_launch = 1} {
  %c0 = arith.constant 0 : index
  %b = tile.id 0
  %g = tile.id 1
  %head = tile.id 2
  %mean = tile.load %means[%b, %g, %c0, %head, %c0] : !AllMeans -> !Stack
  %log = tile.load %logs[%b, %g, %c0, %head] : !AllLogs -> !Shares
  %top = tile.reduce max %log dim 0 : !Shares -> tensor<1x1xf32>
  %tops = tile.broadcast %top : tensor<1x1xf32> -> !Shares
  %shifted = arith.subf %log, %tops : !Shares
  %weight = math.exp2 %shifted : !Shares
  %total = tile.reduce add %weight dim 0 : !Shares -> tensor<1x1xf32>
  %totals = tile.broadcast %total : tensor<1x1xf32> -> !Shares
  %share = arith.divf %weight, %totals : !Shares
  %standing = tile.reshape %share : !Shares -> tensor<1x1x1xf32, #tile.dims<[SPLITS, 1, 1]>>
  %shares = tile.broadcast %standing : tensor<1x1x1xf32, #tile.dims<[SPLITS, 1, 1]>> -> !Stack
  %parts = arith.mulf %mean, %shares : !Stack
  %sum = tile.reduce add %parts dim 0 : !Stack -> !Row
  %result = tile.convert %sum : !Row -> tensor<1x1x!tile.var<T>, #tile.dims<[1, D]>>
  %mine = tile.partition %out[%b, %g, %head, %c0] : !Result -> !tile.part<[1, 1, 1, D], !tile.var<T>>
  tile.store %result, %mine : tensor<1x1x!tile.var<T>, #tile.dims<[1, D]>>, !tile.part<[1, 1, 1, D], !tile.var<T>>
}
